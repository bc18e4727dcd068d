#include "analysis/advice.h"

#include <algorithm>

#include "analysis/roles.h"
#include "analysis/sentences.h"

namespace peakgate {
namespace {

bool is_in_profiler(const Site& site) {
  return std::ranges::any_of(site.origin->stack(), [](const Frame& frame) {
    return frame.function.starts_with("torch::profiler::impl::ThreadLocalSubqueue") ||
           frame.function.starts_with("libkineto::");
  });
}

/// The innermost that is neither the driver nor CUDA's runtime.
std::string library_behind(const Site& site) {
  for (const Frame& frame : site.origin->stack()) {
    const std::string& name = frame.module;
    if (!name.empty() && !name.starts_with("libcuda.") && !name.starts_with("libcudart") &&
        !name.starts_with("libpeakgate_"))
      return name;
  }
  return "a library";
}

/// The growth of each of one process's pools.
using Growths = ByPool<Bytes>;

Bytes in(const Growths& growths, const std::string& pool) {
  return growths.contains(pool) ? growths.at(pool) : 0;
}

Part part_of(const ProcessReport& process, const std::string& pool) {
  return process.parts.contains(pool) ? process.parts.at(pool) : Part{};
}

/// Resident memory is private pages, mapped files and shared memory.
Remark advice_on_part(const ProcessReport& process, const std::string& pool, const Growths& most) {
  const Bytes growth = in(most, pool);
  const bool is_of_files = pool == kRssPool && in(most, kPrivatePool) * 2 < growth;
  const Part mapped = part_of(process, kMappedPool);
  if ((pool == kMappedPool || is_of_files) && mapped.peak * 2 >= growth && !mapped.largest.empty())
    return say::kMappedFile(mapped.largest);
  if (is_of_files && part_of(process, kSharedPool).peak * 2 >= growth &&
      in(most, kCpuPool) * 2 < growth)
    return say::kSharedPages();
  const std::string kind = part_of(process, kDescriptorsPool).largest;
  if (pool != kDescriptorsPool || kind.empty()) return {};
  return kind == "/dev/shm/torch_" ? say::kKeptBatches() : say::kDescriptors(kind);
}

/// For a pool that grows far more than the live bytes in it.
Remark advice_on_symptom(const ProcessReport& process, const std::string& pool, Bytes growth,
                         const Growths& most) {
  Bytes live = 0;
  for (const auto& [cause, bytes] : most) {
    const bool is_same_memory = !is_device_pool(pool) || device_of(pool) == cause;
    if (is_same_memory && std::ranges::count(pool_of(pool).symptom_of, pool_family(cause)) > 0)
      live += bytes;
  }
  if (pool_family(pool) == kReservedFamily && growth > live * 4)
    return in(process.in_graphs, pool) * 2 > growth ? say::kGraphPools() : say::kAllocatorCache();
  if (!is_resident_pool(pool) || growth < live * 4) return {};
  const bool is_forked =
      pool == kPrivatePool && process.role().find("worker:") != std::string::npos;
  return is_forked ? say::kForkedPages() : say::kFragments();
}

bool may_be_garbage(const ProcessReport& process, Bytes growth) {
  return growth > 0 && (process.garbage.possible - process.garbage.sure) * 2 >= growth;
}

template <typename Item, typename Size>
void advise_on(std::vector<Item>& items, const ByRole<ProcessReport>& processes, Size growth_of) {
  std::map<std::string, Growths> most;
  for (const Item& item : items) {
    Bytes& own = most[item.process][item.pool];
    own = std::max(own, growth_of(item));
  }
  const ProcessReport total;
  for (Item& item : items) {
    const std::vector<Site>& sites = item.cause.sites;
    Remark& advice = item.cause.advice;
    if (!advice.empty()) continue;
    const ProcessReport& process = processes[item.process] ? *processes[item.process] : total;
    if (item.pool == kHeapPool && !sites.empty() && is_in_profiler(sites.front())) {
      advice = say::kProfiler();
    } else if (item.pool == kHeapPool && is_growth(item.shape) &&
               may_be_garbage(process, growth_of(item))) {
      advice = say::kMayBeGarbage();
    } else if (pool_family(item.pool) == kOtherFamily && !sites.empty()) {
      advice = say::kOtherLibrary(library_behind(sites.front()));
    } else {
      advice = advice_on_part(process, item.pool, most[item.process]);
    }
    // A heap that stays up after a peak is no news.
    if (advice.empty() && (is_growth(item.shape) || item.shape == Shape::kPlateau))
      advice = advice_on_symptom(process, item.pool, growth_of(item), most[item.process]);
  }
}

/// One block, or two while the next step replaces it.
bool is_single(const Holder& holder) { return holder.count <= 2; }

/// The open step's own batch may come from the same stack as a pile of its labels, and outweigh it.
std::span<const Holder> from_pile(std::span<const Holder> holders, const Attribution& cause) {
  Bytes gain = 0;
  for (const Site& site : cause.sites) gain += site.bytes - site.baseline.value_or(0);
  const auto pile = std::ranges::find_if_not(holders, is_single);
  return pile != holders.end() && pile->bytes * 2 > gain ? std::span(pile, holders.end()) : holders;
}

Remark advice_on_holder(const Holder& holder, const std::string& pool, Shape shape,
                        const std::string& phase) {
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
  if (holder.mechanism != "direct" || is_single(holder)) return {};
  if (holder.is_scalar) return say::kScalars();
  const bool has_each_batch = is_tensor_pool(pool) && (is_growth(shape) || is_evaluation);
  return has_each_batch ? say::kKeptTensors() : Remark{};
}

}  // namespace

void advise(RunResult& run) {
  const ByRole processes(run.processes);
  for (ProcessReport& process : run.processes) {
    advise_on(process.shapes.findings, processes,
              [](const Finding& finding) { return finding.bytes; });
  }
  advise_on(run.judgement.regressions, processes, [](const Comparison& regression) {
    return regression.measure == Measure::kGrowth ? 0 : regression.rise();
  });
}

void set_holders(Attribution& cause, std::span<const Holder> holders, const std::string& pool,
                 Shape shape, const std::string& phase) {
  if (holders.empty()) return;
  if (is_growth(shape)) holders = from_pile(holders, cause);
  if (cause.advice.key == say::kMayBeGarbage.key) cause.advice = {};
  cause.holder.clear();
  std::set<std::string> named;
  // The open step's own tensors are always among them.
  for (const Holder& holder : holders) {
    if (holder.bytes * 4 < holders.front().bytes) break;
    if (!named.insert(holder.text).second) continue;
    cause.holder += (cause.holder.empty() ? "" : "; and ") + holder.text;
  }
  const Remark advice = advice_on_holder(holders.front(), pool, shape, phase);
  // Advice that knows the pool, as on a loader's batches, says more than the general one.
  if (!advice.empty() && (cause.advice.empty() || advice.key != say::kKeptTensors.key))
    cause.advice = advice;
}

}  // namespace peakgate
