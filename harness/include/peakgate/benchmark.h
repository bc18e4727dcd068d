// Google Benchmark glue: memory as user counters, which every reporter and compare.py show, and a
// MemoryManager for the standard fields. Link peakgate::probe ahead of LibTorch.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "peakgate/probe_api.h"
#include "peakgate/watch.h"

/// At namespace scope, registers a peakgate::MemoryManager. It may be given the name of a pool.
#define PEAKGATE_MEMORY_MANAGER(...) \
  static const ::peakgate::detail::RegisteredManager peakgate_memory_manager { __VA_ARGS__ }

namespace peakgate {
namespace detail {

/// Google Benchmark exits with 0 after any error, which a CI job would take for a pass.
inline void fail_at_exit(const char* problem) {
  [[maybe_unused]] static const int once = [&] {
    std::fprintf(stderr, "peakgate: no memory was measured: %s\n", problem);
    return std::atexit([] {
      constexpr int kCouldNotJudge = 3;
      std::fflush(nullptr);
      std::_Exit(kCouldNotJudge);
    });
  }();
}

}  // namespace detail

/// Adds the counters `POOL/peak_bytes` and `POOL/retained_bytes`, for what happens in its lifetime:
///
///   for (auto _ : peakgate::MemoryCounters(state)) ...
///
/// If it cannot measure, the benchmark ends with an error, and the program exits with 3.
class MemoryCounters {
 public:
  explicit MemoryCounters(benchmark::State& state) : state_(state) {
    if (!detail::Watch::has_probe()) {
      fail(detail::Watch::kNoProbe);
    } else if (state.thread_index() == 0) {  // It sees every thread, and counters are summed.
      watch_.emplace(nullptr, 1, /*with_sites=*/false);
    }
  }

  ~MemoryCounters() {  // NOLINT(bugprone-exception-escape): only if the counters cannot be stored.
    if (!watch_) return;
    detail::Watch& watch = *watch_;
    if (const char* problem = watch.stop()) {
      fail(problem);
      return;
    }
    peakgate_watch_figures_v1 figures{};
    for (int index = 0; watch.read(index, figures); ++index) {
      set(std::string(figures.pool) + "/peak_bytes", figures.peak);
      set(std::string(figures.pool) + "/retained_bytes", figures.retained);
    }
  }
  MemoryCounters(const MemoryCounters&) = delete;
  MemoryCounters& operator=(const MemoryCounters&) = delete;

  [[nodiscard]] auto begin() const { return state_.begin(); }
  [[nodiscard]] auto end() const { return state_.end(); }

 private:
  void set(const std::string& name, std::int64_t bytes) {
    state_.counters[name] = {static_cast<double>(bytes), benchmark::Counter::kDefaults,
                             benchmark::Counter::kIs1024};
  }

  void fail(const char* problem) {
    detail::fail_at_exit(problem);
    state_.SkipWithError(problem);
  }

  benchmark::State& state_;
  std::optional<detail::Watch> watch_;
};

/// For benchmark::RegisterMemoryManager. If it cannot measure, it ends the program with 3, since
/// the fields have no way to say so.
class MemoryManager : public benchmark::MemoryManager {
 public:
  /// Counts tensors and heap together.
  MemoryManager() = default;
  explicit MemoryManager(std::string pool) : pool_(std::move(pool)) {}

  void Start() override {
    watch_.emplace(pool_ ? pool_->c_str() : nullptr, 1, /*with_sites=*/false);
  }

  void Stop(Result& result) override {
    if (!watch_) return;
    if (const char* problem = watch_->stop()) {
      detail::fail_at_exit(problem);
      std::exit(EXIT_FAILURE);
    }
    const peakgate_watch_figures_v1 figures = watch_->together();
    watch_.reset();
    result.num_allocs = figures.allocated_blocks;
    result.max_bytes_used = figures.peak;
    result.total_allocated_bytes = figures.allocated;
    result.net_heap_growth = figures.end;
  }

  /// Benchmark 1.7 calls this one, which later releases do not have.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsuggest-override"
#ifdef __clang__
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
  void Stop(Result* result) { Stop(*result); }  // NOLINT(modernize-use-override)
#pragma GCC diagnostic pop

 private:
  std::optional<std::string> pool_;
  std::optional<detail::Watch> watch_;
};

namespace detail {

struct RegisteredManager {
  RegisteredManager() noexcept { benchmark::RegisterMemoryManager(&manager); }
  explicit RegisteredManager(const char* pool) noexcept : manager(pool) {
    benchmark::RegisterMemoryManager(&manager);
  }

  mutable MemoryManager manager;
};

}  // namespace detail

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
