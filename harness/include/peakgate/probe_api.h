// The C functions, beside the marks, that a program may call in the probe. They are weak: look
// them up with peakgate::detail::find_in_probe. A changed signature gets a new version suffix.
#pragma once

#include <cstdint>

#include "peakgate/marks.h"

extern "C" {

struct peakgate_pool_peak_v1 {
  char pool[24];  // NOLINT(modernize-avoid-c-arrays)
  std::int64_t peak;
};

/// Writes each measured pool's peak in the latest epoch, and returns how many it wrote.
__attribute__((weak, visibility("default"))) int peakgate_epoch_peaks_v1(
    peakgate_pool_peak_v1* peaks, int capacity);

/// For the simulated device, whose memory is really the host's: keeps `bytes` more (or fewer) of
/// resident memory out of `rss` and `private`. Call it before mapping and after unmapping.
__attribute__((weak, visibility("default"))) void peakgate_simulated_pages_v1(std::int64_t bytes);

/// The bytes in a size as people type it, or -1 with the cause in `problem`.
__attribute__((weak, visibility("default"))) std::int64_t peakgate_read_size_v1(
    const char* text, std::int64_t length, char* problem, std::int64_t capacity);

/// Counts what one block of code does. Watches may nest and overlap, and disturb no other figure.
/// Each is for one thread to call, and counts them all.
struct peakgate_watch_v1;

struct peakgate_watch_figures_v1 {
  char pool[24];          // NOLINT(modernize-avoid-c-arrays)
  std::int64_t peak;      // Above the level at the start.
  std::int64_t end;       // Likewise, so it may be negative.
  std::int64_t retained;  // Allocated during the watch, and still live.
  std::int64_t retained_blocks;
  std::int64_t allocated;
  std::int64_t allocated_blocks;
  std::int64_t growth;  // In the second half of the repetitions; 0 if nothing piles up.
};

/// Watches `pool`, or if that is null, the `groups`, which are bits of detail::Pools. Null if there
/// is no memory for it.
__attribute__((weak, visibility("default"))) peakgate_watch_v1* peakgate_watch_open_v1(
    const char* pool, int groups, std::int64_t repetitions, int with_sites);

__attribute__((weak, visibility("default"))) void peakgate_watch_end_repetition_v1(
    peakgate_watch_v1* watch);

/// Ends the counting. Returns why the figures cannot be trusted, with the remedy; empty if they
/// can.
__attribute__((weak, visibility("default"))) const char* peakgate_watch_stop_v1(
    peakgate_watch_v1* watch);

/// After the stop: the figures of a pool that was measured, or for a negative `index`, of all
/// together. Returns 0 past the last.
__attribute__((weak, visibility("default"))) int peakgate_watch_read_v1(
    peakgate_watch_v1* watch, int index, peakgate_watch_figures_v1* figures);

/// After the stop: how a pool's detail::Figure exceeds `limit`, as in "peaks in cpu: ...", or else
/// empty. For growth the limit is for each repetition, and a negative one is the gate's default.
/// Valid until the next call.
__attribute__((weak, visibility("default"))) const char* peakgate_watch_fault_v1(
    peakgate_watch_v1* watch, const char* pool, int figure, std::int64_t limit);

/// After the stop: the places behind a detail::Figure, as lines for people. Valid until the next
/// call.
__attribute__((weak, visibility("default"))) const char* peakgate_watch_sites_v1(
    peakgate_watch_v1* watch, const char* pool, int figure);

__attribute__((weak, visibility("default"))) void peakgate_watch_close_v1(peakgate_watch_v1* watch);
}

namespace peakgate::detail {

// Compiled into users' programs: a value never changes its meaning.
enum class Pools : std::uint8_t { kTensors = 1, kHeap = 2 };
enum class Figure : std::uint8_t { kPeak = 1, kRetained = 2, kGrowth = 3 };

}  // namespace peakgate::detail
