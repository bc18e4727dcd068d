#pragma once

namespace peakgate {

/// The verb that only the probe uses, for the message of a failed assertion: reads a watch's stacks
/// as log entries from the standard input, and prints the largest places. Returns the exit code.
int print_watch_sites();

}  // namespace peakgate
