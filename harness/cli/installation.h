// Where the other parts of peakgate are.
#pragma once

#include <filesystem>
#include <string>

#include "cli/options.h"
#include "storage/suite.h"

namespace peakgate::installation {

std::filesystem::path libraries();
std::filesystem::path programs();

/// The interpreter that has matplotlib, and the folder of the Python package.
std::string python();
std::filesystem::path python_folder();

/// How the user calls peakgate.
std::string program_name();

/// The suite that `options` name, else the current folder's, else the bundled one. For a command,
/// only its tolerances are read.
Suite load_suite(const Options& options);

}  // namespace peakgate::installation
