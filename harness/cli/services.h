// What the program does for the probe, and for the parts of peakgate that are in Python or the
// shell, so that each reader and each rule exists once. Each prints its answer, or throws
// InputError.
#pragma once

#include <string>
#include <vector>

namespace peakgate::services {

/// The arguments are results. export/account.h has the answer.
int read_results(const std::vector<std::string>& arguments);

/// Masks a log in place. The arguments are its path, and then those of the call that wrote it.
int mask_log(const std::vector<std::string>& arguments);

/// For the message of a failed assertion: reads a watch's stacks as log entries from the standard
/// input, and prints the largest places.
int print_watch_sites();

}  // namespace peakgate::services
