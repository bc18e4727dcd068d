// The answer of `peakgate fit`, in words.
#pragma once

#include <string>
#include <vector>

#include "analysis/result.h"
#include "export/terminal.h"

namespace peakgate {

/// "NVIDIA L4 (virtual)", or "the memory limit".
std::string memory_in_words(const RunResult& run, const Search& search, bool has_device_limit);

/// "fits, with 21.0 GiB".
std::string describe(const Trial& trial);

/// Whole sentences, of which the first is the answer. Empty for the result of another verb.
std::vector<std::string> answer_lines(const Result& result);

/// The headings, and a row for each search. Empty for an only search.
std::vector<std::vector<std::string>> answer_rows(const Fit& fit);

/// For the terminal: both of those, and the details of the run that says most.
std::string fit_to_text(const Result& result, const Style& style);

}  // namespace peakgate
