// Puts a watch's sites into words. The probe reads no symbols, so it asks the peakgate program.
#pragma once

#include <array>

#include "probe/watch/watch.h"

namespace peakgate::probe::watch_sites {

using Text = std::array<char, 4096>;

/// Loads the unwinder, whether or not a runner has named one. Call it outside the probe.
void start();

/// The largest places behind a figure, as indented lines. Needs InProbe, and a watch that has
/// stopped. Without the program, a place is a module, an offset and any exported symbol.
void describe(const Watch& watch, record::Slot slot, Watch::Figure figure, Text& text);

}  // namespace peakgate::probe::watch_sites
