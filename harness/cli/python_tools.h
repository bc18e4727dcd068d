// The parts of peakgate that are written in Python: the report, history and bisection.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/supervisor.h"

namespace peakgate {

/// Writes the files for CI services beside the result in `folder` and, `with_pages`, the plots and
/// the page. Returns false if that failed, having said why.
bool write_report(Supervisor& supervisor, const std::filesystem::path& folder, bool with_pages);

/// Whether the interpreter is there and has the report's libraries.
bool can_plot(Supervisor& supervisor);

/// Replaces this process by the Python module of a verb. Throws InputError if it cannot.
[[noreturn]] void become_python_verb(const std::string& verb,
                                     const std::vector<std::string>& arguments);

}  // namespace peakgate
