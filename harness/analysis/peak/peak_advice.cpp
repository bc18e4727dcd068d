#include <algorithm>
#include <ranges>

#include "analysis/peak/composition.h"
#include "analysis/sentences.h"
#include "support/units.h"

namespace peakgate {
namespace {

using Stage = StepTensor::Stage;

constexpr Bytes kLeastSaving = 16 << 20;
constexpr int kLeastShare = 6;  // A remedy must be able to save this part of the peak.

struct Remedy {
  Bytes saving = 0;
  Remark advice;
};

Bytes bytes_of(std::span<const LiveTensor> live, const auto& counts) {
  Bytes bytes = 0;
  for (const LiveTensor& one : live) bytes += counts(one) ? one.tensor->bytes : 0;
  return bytes;
}

bool is_in_loss(const LiveTensor& one) {
  return std::ranges::any_of(one.tensor->forward->stack(), [](const Frame& frame) {
    return frame.function == "cross_entropy" && frame.file.ends_with("nn/functional.py");
  });
}

/// Repeated layers are what a checkpoint wraps.
Remedy checkpointing(std::span<const LiveTensor> live) {
  std::map<std::string, Bytes> by_layers;
  for (const LiveTensor& one : live) {
    const std::size_t number = one.module.find('*');
    if (one.nature.kind == Kind::kActivations && number != std::string::npos)
      by_layers[one.module.substr(0, number + 1)] += one.tensor->bytes;
  }
  if (by_layers.empty()) return {};
  const auto& [layers, bytes] =
      *std::ranges::max_element(by_layers, {}, [](auto& it) { return it.second; });
  return {bytes, say::kCheckpoint(layers, format_size(bytes))};
}

}  // namespace

Remark advice_on_peak(const Composition& peak, std::span<const LiveTensor> live) {
  const Bytes least = std::max(kLeastSaving, peak.kinds.total() / kLeastShare);
  if (peak.kinds.total() < least) return {};
  std::vector<Remedy> remedies;
  const auto consider = [&](const say::Sentence& sentence, const auto& counts) {
    const Bytes saving = bytes_of(live, counts);
    remedies.push_back({saving, sentence(format_size(saving))});
  };
  consider(say::kKeyValueCache, [](const LiveTensor& one) { return one.nature.is_cache; });
  consider(say::kFusedOptimizer, [](const LiveTensor& one) {
    return one.nature.is_in_optimizer && one.nature.kind == Kind::kTemporaries;
  });
  if (peak.has_backward) {
    consider(say::kChunkedLoss, [&](const LiveTensor& one) {
      return one.tensor->stage != Stage::kOther && one.tensor->bytes >= least / 8 &&
             is_in_loss(one);
    });
    if (!peak.recomputes) remedies.push_back(checkpointing(live));
  } else if (peak.moment.phase != kTrainPhase && peak.moment.phase != kSetupPhase) {
    // A loop that has the graph off around its model alone gathers the outputs with it on.
    const bool has_modules =
        std::ranges::any_of(live, [](const LiveTensor& one) { return !one.module.empty(); });
    consider(say::kEvaluationGraph, [&](const LiveTensor& one) {
      return one.nature.kind == Kind::kActivations && one.tensor->has_graph &&
             !one.tensor->saw_backward && (!has_modules || !one.module.empty());
    });
  }
  const Remedy& best = *std::ranges::max_element(remedies, {}, &Remedy::saving);
  return best.saving >= least ? best.advice : Remark{};
}

}  // namespace peakgate
