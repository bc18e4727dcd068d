// A result as text for the terminal.
#pragma once

#include <string>

#include "analysis/result.h"
#include "export/table.h"

namespace peakgate {

struct Style {
  Palette palette;
  std::string program;  // How the user calls peakgate, for the commands that are suggested.
  bool shows_stacks = false;
  bool was_explained = false;
  bool shows_only_growth = false;  // Of the shapes that no baseline has failed.
};

/// What grew in one run, by how much, and what to do next, as indented lines for the terminal.
/// Empty if the run needs no attention.
std::string details_of(const RunResult& run, Verb verb, const Style& style);

/// A table of the runs, the details of those that need attention, and the verdict.
std::string result_to_text(const Result& result, const Style& style);

}  // namespace peakgate
