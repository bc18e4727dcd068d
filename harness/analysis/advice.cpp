#include "analysis/advice.h"

#include <algorithm>

namespace peakgate {
namespace {

constexpr const char* kProfilerAdvice =
    "a running profiler keeps every event: give it a schedule, or stop it after a few steps";

bool is_in_profiler(const Site& site) {
  return std::ranges::any_of(site.origin->stack(), [](const Frame& frame) {
    return frame.function.starts_with("torch::profiler::impl::ThreadLocalSubqueue") ||
           frame.function.starts_with("libkineto::");
  });
}

/// Resident memory that grows far more than all the live bytes in it.
std::string advice_on_pages(const std::string& pool, const std::string& role, Bytes growth,
                            Bytes live_growth) {
  if ((pool != "rss" && pool != "private") || growth < live_growth * 4) return "";
  if (pool == "private" && role.find("worker:") != std::string::npos) {
    return "live bytes did not grow like this, so it is the allocator or pages copied after fork, "
           "not a leak of objects: reading Python objects copies them, so keep a dataset in arrays";
  }
  return "live bytes did not grow like this, so it is the allocator, or copied or mapped pages, "
         "not "
         "a leak of objects: small blocks kept between large ones fragment the heap";
}

/// The allocator's cache, where it grows far more than the tensors in it.
std::string advice_on_cache(Bytes growth, Bytes tensor_growth) {
  if (growth <= tensor_growth * 4) return "";
  return "tensors did not grow like this, so it is the allocator's cache: a new CUDA graph or "
         "stream gets segments of its own, and so does each larger size; reuse them, pad the "
         "sizes, or try expandable_segments";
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
    if (item.pool == "heap" && !sites.empty() && is_in_profiler(sites.front())) {
      item.cause.advice = kProfilerAdvice;
    } else if (pool_family(item.pool) == "reserved") {
      const std::string tensors = item.pool.substr(0, item.pool.find('/'));
      item.cause.advice = advice_on_cache(growth_of(item), most[item.process][tensors]);
    } else {
      item.cause.advice = advice_on_pages(item.pool, item.process, growth_of(item),
                                          most[item.process]["cpu"] + most[item.process]["heap"]);
    }
    // A heap that stays up after a peak is no news.
    if (!is_cause_pool(item.pool) && !is_growth(item.shape) && item.shape != Shape::kPlateau) {
      item.cause.advice.clear();
    }
  }
}

std::string advice_on_holder(const Holder& holder, Shape shape, const std::string& phase) {
  const bool is_evaluation = phase == kValidationPhase || phase == "test" || phase == "inference" ||
                             (shape == Shape::kSpike && phase != kTrainPhase);
  if (holder.mechanism == "graph") {
    if (is_evaluation) return "evaluate under torch.no_grad(), so that no graph is built";
    return holder.is_scalar ? "keep .item() of a loss, or .detach() it, so that its graph is freed"
                            : ".detach() what is kept for a later step, so that its graph is freed";
  }
  if (holder.mechanism == "view")
    return ".clone() the part that is kept, so that the rest is freed";
  if (holder.mechanism == "cycle") return "break the cycle, as with a weakref, or del its tensors";
  if (holder.mechanism == "traceback")
    return "keep the error's text, not the exception and its frames";
  if (holder.mechanism == "profiler") return kProfilerAdvice;
  const bool is_pile_of_scalars =
      holder.mechanism == "direct" && holder.is_scalar && holder.count > 2;
  return is_pile_of_scalars ? "keep .item() of each value, or a running sum" : "";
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
  const std::string advice = advice_on_holder(holders.front(), shape, phase);
  if (!advice.empty()) cause.advice = advice;
}

}  // namespace peakgate
