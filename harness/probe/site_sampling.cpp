#include "probe/site_sampling.h"

#include <algorithm>

#include "probe/id_map.h"
#include "probe/ledger.h"

namespace peakgate::probe::site_sampling {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

/// The mean gap between samples, which doubles each time a budget of work has been spent.
class Rate {
 public:
  constexpr Rate(std::int64_t gap, std::int64_t widest) : gap_(gap), widest_(widest) {}

  [[nodiscard]] std::int64_t gap() const { return gap_.load(kRelaxed); }

  void restart(std::int64_t gap, std::int64_t credit = 0) {
    gap_.store(gap, kRelaxed);
    spent_.store(-credit, kRelaxed);
  }

  /// The unit is one look at a Python stack. Threads may lose some of each other's spending.
  void spend(std::int64_t work) {
    constexpr std::int64_t kBudget = 1 << 15;
    if (gap() >= widest_) return;
    spent_.store(spent_.load(kRelaxed) + work, kRelaxed);
    if (spent_.load(kRelaxed) >= kBudget) restart(gap() * 2);
  }

 private:
  std::atomic<std::int64_t> gap_;
  std::atomic<std::int64_t> spent_ = 0;
  std::int64_t widest_;
};

struct Countdown {
  std::int64_t left = 0;
  std::int64_t drawn_for = 0;
  std::uint64_t draws = 0;

  /// Uneven gaps keep a loop's period from hiding a block; the same in each run, so sites repeat.
  bool is_due_after(std::int64_t amount, std::int64_t gap) {
    if (gap != drawn_for) left = draw(gap);
    left -= amount;
    if (left > 0) return false;
    left += draw(gap);
    return true;
  }

  std::int64_t draw(std::int64_t gap) {
    drawn_for = gap;
    return (gap / 2) + static_cast<std::int64_t>(mix(mix(1, ++draws), 1) % (gap + 1));
  }
};

constexpr std::int64_t kWidestHeapGap = 1 << 20;
constinit Rate heap_rate(kWidestHeapGap, kWidestHeapGap);  // In bytes.
constinit Rate tensor_rate(1, 64);                         // In tensors.
[[gnu::tls_model("initial-exec")]] thread_local constinit Countdown heap_countdown;
[[gnu::tls_model("initial-exec")]] thread_local constinit Countdown tensor_countdown;

sites::Share sample(record::Slot slot, std::int64_t bytes, std::int64_t weight, Rate& rate) {
  constexpr std::int64_t kNativeWork = 8;
  constexpr std::int64_t kNewStackWork = 8;
  const stacks::Id known = stacks::count();
  // The heap's many stacks must leave room for the tensors'.
  const stacks::Id stack =
      stacks::current(slot == record::kHeap ? stacks::kMost * 3 / 4 : stacks::kMost);
  rate.spend((ledger::header().follows_python ? 1 : kNativeWork) +
             (stack > known ? kNewStackWork : 0));
  return {.site = sites::find(stack, slot), .bytes = weight, .is_estimate = weight != bytes};
}

}  // namespace

sites::Share share_of(record::Slot slot, std::size_t bytes) {
  constexpr std::int64_t kLargeTensor = 64 << 10;
  if (!stacks::is_started()) return {};
  const auto size = static_cast<std::int64_t>(bytes);
  if (slot == record::kHeap) {
    const std::int64_t gap = heap_rate.gap();
    if (size < gap && !heap_countdown.is_due_after(size, gap)) return {};
    return sample(slot, size, std::max(size, gap), heap_rate);
  }
  const bool is_certain = size >= kLargeTensor || ledger::header().follows_python;
  const std::int64_t gap = is_certain ? 1 : tensor_rate.gap();
  if (gap > 1 && !tensor_countdown.is_due_after(1, gap)) return {};
  return sample(slot, size, size * gap, tensor_rate);
}

void sample_densely() {
  constexpr std::int64_t kDensestHeapGap = 256;
  constexpr std::int64_t kTensorCredit = 1 << 17;
  heap_rate.restart(kDensestHeapGap);
  tensor_rate.restart(1, kTensorCredit);
}

}  // namespace peakgate::probe::site_sampling
