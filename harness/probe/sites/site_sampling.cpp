#include "probe/sites/site_sampling.h"

#include "probe/ledger/counters.h"
#include "probe/sites/id_map.h"

namespace peakgate::probe::site_sampling {
namespace {

using detail::Countdown;
using detail::Pace;

/// Doubles a gap each time a budget of work has been spent.
class Budget {
 public:
  constexpr Budget(Pace& pace, std::int64_t widest) : pace_(pace), widest_(widest) {}

  void restart(std::int64_t gap, std::int64_t credit = 0) {
    pace_.gap.store(gap, kRelaxed);
    if (&pace_ == &detail::heap_pace) pace_.certain_from.store(gap, kRelaxed);
    spent_.store(-credit, kRelaxed);
  }

  /// The unit is one look at a Python stack. Threads may lose some of each other's spending.
  void spend(std::int64_t work) {
    constexpr std::int64_t kBudget = 1 << 15;
    const std::int64_t gap = pace_.gap.load(kRelaxed);
    if (gap >= widest_) return;
    spent_.store(spent_.load(kRelaxed) + work, kRelaxed);
    if (spent_.load(kRelaxed) >= kBudget) restart(gap * 2);
  }

 private:
  Pace& pace_;
  std::int64_t widest_;
  std::atomic<std::int64_t> spent_ = 0;
};

constinit Budget heap_budget(detail::heap_pace, detail::kWidestHeapGap);
constinit Budget tensor_budget(detail::tensor_pace, 64);

/// Uneven gaps keep a loop's period from hiding a block; the same in each run, so sites repeat.
std::int64_t draw(Countdown& countdown, std::int64_t gap) {
  countdown.drawn_for = gap;
  if (gap == 1) return 1;
  return (gap / 2) + static_cast<std::int64_t>(mix(mix(1, ++countdown.draws), 1) % (gap + 1));
}

/// `amount` has been counted down already.
bool is_due(Countdown& countdown, std::int64_t amount, std::int64_t gap) {
  if (gap != countdown.drawn_for) countdown.left = draw(countdown, gap) - amount;
  if (countdown.left > 0) return false;
  countdown.left += draw(countdown, gap);
  return true;
}

sites::Share sample(record::Slot slot, std::int64_t bytes, std::int64_t weight, Budget* budget) {
  constexpr std::int64_t kNativeWork = 8;
  constexpr std::int64_t kNewStackWork = 8;
  if (!stacks::is_started()) return {};
  const stacks::Id known = stacks::count();
  // The heap's many stacks must leave room for the tensors'.
  const stacks::Id stack =
      stacks::current(slot == record::kHeap ? stacks::kMost * 3 / 4 : stacks::kMost);
  const std::int64_t work = counters::header().follows_python ? 1 : kNativeWork;
  if (budget != nullptr) budget->spend(work + (stack > known ? kNewStackWork : 0));
  return {.site = sites::find(stack, slot),
          .bytes = weight,
          .is_estimate = weight != bytes,
          .birth = slot < record::kHeap ? stages::of_new_tensor(stack) : stages::Birth{}};
}

}  // namespace

sites::Share share_of(record::Slot slot, std::size_t bytes) {
  const auto size = static_cast<std::int64_t>(bytes);
  const bool is_heap = slot == record::kHeap;
  const Pace& pace = is_heap ? detail::heap_pace : detail::tensor_pace;
  Budget* const budget = is_heap ? &heap_budget : &tensor_budget;
  // A wider gap would not make large tensors any cheaper.
  if (bytes >= pace.certain_from.load(kRelaxed))
    return sample(slot, size, size, is_heap ? budget : nullptr);
  const std::int64_t gap = pace.gap.load(kRelaxed);
  if (!is_due(is_heap ? detail::heap_countdown : detail::tensor_countdown, is_heap ? size : 1,
              gap)) {
    return {};
  }
  return sample(slot, size, is_heap ? gap : size * gap, budget);
}

void sample_densely() {
  constexpr std::int64_t kDensestHeapGap = 256;
  constexpr std::int64_t kTensorCredit = 1 << 17;
  heap_budget.restart(kDensestHeapGap);
  tensor_budget.restart(1, kTensorCredit);
}

void sample_every_tensor() { detail::tensor_pace.certain_from.store(0, kRelaxed); }

}  // namespace peakgate::probe::site_sampling
