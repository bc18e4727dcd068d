// Google Benchmark glue: epoch peaks as user counters, which every reporter and compare.py show.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "peakgate/probe_api.h"

namespace peakgate {

/// Collects the peaks of each epoch and reports them as counters named `POOL/epoch_N/peak_bytes`.
class EpochCounters {
 public:
  /// Takes all its memory now, so that collecting does not look like growth.
  explicit EpochCounters(std::size_t epochs) { epochs_.reserve(epochs); }

  /// Call after each peakgate::Epoch has ended.
  void collect() {
    static auto* const read =
        detail::find_in_probe(&peakgate_epoch_peaks_v1, "peakgate_epoch_peaks_v1");
    Peaks& peaks = epochs_.emplace_back();
    if (read != nullptr) peaks.count = read(peaks.pools.data(), kMaxPools);
  }

  /// Fails the benchmark if the probe is neither linked nor preloaded.
  void report(benchmark::State& state) const {
    for (std::size_t epoch = 0; epoch < epochs_.size(); ++epoch) {
      const Peaks& peaks = epochs_[epoch];
      if (peaks.count == 0) {
        state.SkipWithError("no memory was measured: link the peakgate probe ahead of LibTorch");
        return;
      }
      for (int i = 0; i < peaks.count; ++i) {
        const auto& [pool, peak] = peaks.pools[static_cast<std::size_t>(i)];
        state.counters[pool + ("/epoch_" + std::to_string(epoch)) + "/peak_bytes"] = {
            static_cast<double>(peak), benchmark::Counter::kDefaults, benchmark::Counter::kIs1024};
      }
    }
  }

 private:
  static constexpr int kMaxPools = 40;
  struct Peaks {
    std::array<peakgate_pool_peak_v1, kMaxPools> pools{};
    int count = 0;
  };
  std::vector<Peaks> epochs_;
};

}  // namespace peakgate
