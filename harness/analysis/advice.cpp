#include "analysis/advice.h"

#include <algorithm>

#include "analysis/sentences.h"

namespace peakgate {
namespace {

bool is_in_profiler(const Site& site) {
  return std::ranges::any_of(site.origin->stack(), [](const Frame& frame) {
    return frame.function.starts_with("torch::profiler::impl::ThreadLocalSubqueue") ||
           frame.function.starts_with("libkineto::");
  });
}

/// For a pool that grows far more than the live bytes in it, of which `most` has the growth.
Remark advice_on_symptom(const std::string& pool, const std::string& role, Bytes growth,
                         const ByPool<Bytes>& most) {
  Bytes live = 0;
  for (const auto& [cause, bytes] : most) {
    const bool is_same_memory = !is_device_pool(pool) || pool.starts_with(cause + "/");
    if (is_same_memory && std::ranges::count(pool_of(pool).symptom_of, pool_family(cause)) > 0)
      live += bytes;
  }
  if (pool_family(pool) == kReservedFamily)
    return growth > live * 4 ? say::kAllocatorCache() : Remark{};
  if (!is_resident_pool(pool) || growth < live * 4) return {};
  const bool is_forked = pool == kPrivatePool && role.find("worker:") != std::string::npos;
  return is_forked ? say::kForkedPages() : say::kFragments();
}

template <typename Item, typename Size>
void advise_on(std::vector<Item>& items, Size growth_of) {
  std::map<std::string, ByPool<Bytes>> most;
  for (const Item& item : items) {
    Bytes& own = most[item.process][item.pool];
    own = std::max(own, growth_of(item));
  }
  for (Item& item : items) {
    const std::vector<Site>& sites = item.cause.sites;
    if (!item.cause.advice.empty()) continue;
    if (item.pool == kHeapPool && !sites.empty() && is_in_profiler(sites.front())) {
      item.cause.advice = say::kProfiler();
    } else if (is_growth(item.shape) || item.shape == Shape::kPlateau) {
      // A heap that stays up after a peak is no news.
      item.cause.advice =
          advice_on_symptom(item.pool, item.process, growth_of(item), most[item.process]);
    }
  }
}

Remark advice_on_holder(const Holder& holder, Shape shape, const std::string& phase) {
  const bool is_evaluation = phase == kValidationPhase || phase == "test" || phase == "inference" ||
                             (shape == Shape::kSpike && phase != kTrainPhase);
  if (holder.mechanism == "graph") {
    if (is_evaluation) return say::kNoGrad();
    return holder.is_scalar ? say::kLossItem() : say::kDetach();
  }
  if (holder.mechanism == "view") return say::kClone();
  if (holder.mechanism == "cycle") return say::kCycle();
  if (holder.mechanism == "traceback") return say::kTraceback();
  if (holder.mechanism == "profiler") return say::kProfiler();
  const bool is_pile_of_scalars =
      holder.mechanism == "direct" && holder.is_scalar && holder.count > 2;
  return is_pile_of_scalars ? say::kScalars() : Remark{};
}

}  // namespace

void advise(RunResult& run) {
  for (ProcessReport& process : run.processes) {
    advise_on(process.shapes.findings, [](const Finding& finding) { return finding.bytes; });
  }
  advise_on(run.judgement.regressions, [](const Comparison& regression) {
    return regression.measure == Measure::kGrowth ? 0 : regression.rise();
  });
}

void set_holders(Attribution& cause, const std::vector<Holder>& holders, Shape shape,
                 const std::string& phase) {
  if (holders.empty()) return;
  cause.holder.clear();
  // The open step's own tensors are always among them.
  for (const Holder& holder : holders) {
    if (holder.bytes * 4 < holders.front().bytes) break;
    cause.holder += (cause.holder.empty() ? "" : "; and ") + holder.text;
  }
  const Remark advice = advice_on_holder(holders.front(), shape, phase);
  if (!advice.empty()) cause.advice = advice;
}

}  // namespace peakgate
