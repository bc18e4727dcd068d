// What peakgate/gtest.h and peakgate/benchmark.h share. Programs include one of those instead.
#pragma once

#include <cstdint>
#include <string>

#include "peakgate/probe_api.h"

namespace peakgate::detail {

/// Counts from its construction until stop(), and allocates nothing that any pool would show.
class Watch {
 public:
  /// With a null `pool`, it watches them all.
  Watch(const char* pool, std::int64_t repetitions, bool with_sites) {
    if (probe().open == nullptr) return;
    const int all = static_cast<int>(Pools::kTensors) | static_cast<int>(Pools::kHeap);
    handle_ = probe().open(pool, all, repetitions, with_sites ? 1 : 0);
  }
  ~Watch() {
    if (handle_ != nullptr) probe().close(handle_);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  [[nodiscard]] static bool has_probe() { return probe().open != nullptr; }

  static constexpr const char* kNoProbe =
      "the peakgate probe is not in this program; link peakgate::probe ahead of LibTorch, or run "
      "it as `peakgate run -- PROGRAM`";

  void end_repetition() {
    if (handle_ != nullptr) probe().end_repetition(handle_);
  }

  /// Returns why nothing was measured, with the remedy, or null if the functions below can be used.
  const char* stop() {
    if (!has_probe()) return kNoProbe;
    if (probe().fault == nullptr) return "the probe is of an earlier release than this header";
    if (handle_ == nullptr) return "the probe ran out of memory for its tables";
    const char* problem = probe().stop(handle_);
    return problem[0] == '\0' ? nullptr : problem;
  }

  /// False past the last pool that was measured.
  bool read(int index, peakgate_watch_figures_v1& figures) const {
    return probe().read(handle_, index, &figures) != 0;
  }

  [[nodiscard]] peakgate_watch_figures_v1 together() const {
    peakgate_watch_figures_v1 figures{};
    read(-1, figures);
    return figures;
  }

  /// Empty if the figure is within the limit. It allocates nothing.
  [[nodiscard]] const char* fault(const char* pool, Figure figure, std::int64_t limit) const {
    return probe().fault(handle_, pool, static_cast<int>(figure), limit);
  }

  [[nodiscard]] std::string sites(const char* pool, Figure figure) const {
    return probe().sites(handle_, pool, static_cast<int>(figure));
  }

 private:
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared.
#define PEAKGATE_FUNCTION(name)                \
  decltype(&peakgate_watch_##name##_v1) name = \
      find_in_probe(&peakgate_watch_##name##_v1, "peakgate_watch_" #name "_v1")
  // NOLINTEND(bugprone-macro-parentheses)
  struct Functions {
    PEAKGATE_FUNCTION(open);
    PEAKGATE_FUNCTION(end_repetition);
    PEAKGATE_FUNCTION(stop);
    PEAKGATE_FUNCTION(read);
    PEAKGATE_FUNCTION(fault);
    PEAKGATE_FUNCTION(sites);
    PEAKGATE_FUNCTION(close);
  };
#undef PEAKGATE_FUNCTION

  static const Functions& probe() {
    static const Functions functions;
    return functions;
  }

  peakgate_watch_v1* handle_ = nullptr;
};

}  // namespace peakgate::detail
