// Where the other parts of peakgate are.
#pragma once

#include <filesystem>
#include <string>

#include "cli/options.h"
#include "storage/suite.h"

namespace peakgate::installation {

/// Takes what the wheel's launcher left in the environment out of it, before anything inherits it.
void take_launcher_settings();

std::filesystem::path libraries();
std::filesystem::path programs();

/// The folder of the programs that only peakgate runs: doctor's, and `scenarios/`.
std::filesystem::path helpers();

/// The interpreter that draws reports, and the folder that holds the Python package. In a wheel
/// that is site-packages, which must not come first on any interpreter's path.
std::string python();
std::filesystem::path python_folder();

/// How the user calls peakgate.
std::string program_name();

/// The suite that `options` name, else the current folder's, else the bundled one, else the
/// defaults. For a command, only its tolerances are read.
Suite load_suite(const Options& options);

}  // namespace peakgate::installation
