#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "probe/sync.h"

namespace peakgate::probe {

/// Counts the threads inside some work, so that another can keep new ones out and see the rest
/// leave. A visitor never waits: it is turned away. Constant-initialised, and closed at first.
class Turnstile {
 public:
  /// True if the thread was let in, and then it is inside for as long as this lives.
  class Visit {
   public:
    explicit Visit(Turnstile& turnstile) : entered_(turnstile.enter() ? &turnstile : nullptr) {}
    ~Visit() {
      if (entered_ != nullptr) entered_->state_.fetch_sub(1, std::memory_order_release);
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    explicit operator bool() const { return entered_ != nullptr; }

   private:
    Turnstile* entered_;
  };

  /// Undoes one closing.
  void open() { state_.fetch_sub(kClosing, std::memory_order_release); }

  /// Waits for the visitors to leave, but not for ever: one may be stopped, or need the caller.
  void close() {
    const KeepErrno keep_errno;
    state_.fetch_add(kClosing);
    constexpr timespec kPause{0, 100'000};
    for (int pauses = 0; pauses < kMostPauses && has_visitors(); ++pauses) {
      nanosleep(&kPause, nullptr);
    }
  }

  [[nodiscard]] bool is_open() const { return state_.load(std::memory_order_acquire) < kClosing; }
  [[nodiscard]] bool has_visitors() const { return state_.load() % kClosing != 0; }

  /// For the child of a fork, which has none of the other threads that were counted.
  void reset(bool open) { state_.store(open ? 0 : kClosing); }

 private:
  bool enter() {
    std::uint64_t state = state_.load(std::memory_order_relaxed);
    while (state < kClosing) {
      if (state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }

  static constexpr int kMostPauses = 10'000;
  /// Closings are counted in the upper half of the state, and visitors in the lower.
  static constexpr std::uint64_t kClosing = std::uint64_t{1} << 32;
  std::atomic<std::uint64_t> state_ = kClosing;
};

}  // namespace peakgate::probe
