#include "analysis/peak/kinds.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

#include "analysis/pools.h"

namespace peakgate {
namespace {

using Label = StepTensor::Label;
using Stage = StepTensor::Stage;

/// What a stack shows of the code that made a tensor.
struct Maker {
  bool is_optimizer = false;
  bool is_loader = false;
  bool is_module_setup = false;
  bool gathers_shards = false;
  bool reduces_gradients = false;
  bool is_cache = false;
};

bool has_any(const std::string& text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string::npos; });
}

Maker maker_of(const Origin& origin) {
  Maker maker;
  bool is_innermost = true;
  for (const auto& [file, line, function, module] : origin.stack()) {
    if (!module.empty()) {
      maker.is_optimizer |= function.starts_with("torch::optim::");
      maker.is_loader |= function.starts_with("torch::data::");
      maker.is_module_setup |=
          function.starts_with("torch::nn::") && has_any(function, {"::reset", "Module::to"});
      continue;
    }
    maker.is_optimizer |= has_any(file, {"torch/optim/"});
    maker.is_loader |= has_any(file, {"torch/utils/data/"});
    maker.is_cache |= file.ends_with("/cache_utils.py");
    maker.is_module_setup |= is_innermost && has_any(file, {"torch/nn/modules/"}) &&
                             has_any(function, {"__init__", "convert", "<lambda>"});
    const bool is_sharding = has_any(file, {"torch/distributed/"}) && has_any(file, {"/fsdp/"});
    maker.gathers_shards |= is_sharding && has_any(function, {"all_gather", "unshard"});
    maker.reduces_gradients |= (is_sharding && has_any(function, {"reduce"})) ||
                               (is_innermost && file.ends_with("nn/parallel/distributed.py"));
    is_innermost = false;
  }
  return maker;
}

/// cuBLAS takes one for each thread and stream as it is first used, and keeps it.
bool is_workspace(const StepTensor& tensor) {
  constexpr std::int64_t kUnit = 128 << 10;
  return tensor.label == Label::kNone && tensor.is_early && tensor.steps > 1 && tensor.died == 0 &&
         tensor.bytes >= 1 << 20 && tensor.bytes % kUnit == 0;
}

class Sorter {
 public:
  Sorter(const PeakStep& step, bool is_on_gpu) : step_(step), is_on_gpu_(is_on_gpu) {
    for (const StepTensor& tensor : step.tensors) {
      if (tensor.label == Label::kParameter) parameters_.emplace(tensor.module, tensor.bytes);
    }
  }

  Nature nature_of(const StepTensor& tensor) {
    auto known = makers_.find(tensor.origin.get());
    if (known == makers_.end())
      known = makers_.emplace(tensor.origin.get(), maker_of(*tensor.origin)).first;
    Maker maker = known->second;
    maker.is_optimizer &= tensor.stage == Stage::kOther;  // A closure may run the whole step.
    const Kind kind = kind_of(tensor, maker);
    const bool is_of_pass =
        kind == Kind::kActivations || (kind == Kind::kGradients && !maker.reduces_gradients);
    // Without labels, a gradient that is kept and zeroed would look the same.
    if (is_on_gpu_ && is_of_pass && is_workspace(tensor) && !parameters_.empty())
      return {.kind = Kind::kTemporaries, .is_workspace = true};
    return {.kind = kind,
            .is_in_optimizer = maker.is_optimizer,
            .is_cache = maker.is_cache && kind == Kind::kActivations,
            .is_in_setup = maker.is_module_setup};
  }

 private:
  [[nodiscard]] Kind kind_of(const StepTensor& tensor, const Maker& maker) const {
    using enum Kind;
    if (tensor.label != Label::kNone) {
      return std::array{kOther, kParameters, kBuffers, kGradients, kOptimizer, kInputs}.at(
          static_cast<std::size_t>(tensor.label));
    }
    if (maker.gathers_shards) return kParameters;
    if (maker.reduces_gradients && tensor.outlived_backward) return kGradients;
    if (maker.is_module_setup) return kParameters;
    if (maker.is_loader) return kInputs;
    if (tensor.stage == Stage::kOther) return kind_between_passes(tensor, maker);
    if (tensor.stage == Stage::kRecompute) return kActivations;
    if (tensor.stage == Stage::kBackward) {
      // A backward that ran out of memory has no end to outlive.
      const bool is_like_parameter =
          tensor.died == 0 && parameters_.contains({tensor.module, tensor.bytes});
      return tensor.outlived_backward || is_like_parameter ? kGradients : kTemporaries;
    }
    // With no backward in the step, nothing shows which of them the graph has saved.
    const bool may_be_saved = tensor.has_graph && !step_.has_backward;
    return tensor.saw_backward || may_be_saved || tensor.steps > 0 || maker.is_cache ? kActivations
                                                                                     : kTemporaries;
  }

  static Kind kind_between_passes(const StepTensor& tensor, const Maker& maker) {
    // A loop's variable lives until the next step replaces it.
    const bool is_brief = tensor.steps <= 1;
    if (maker.is_optimizer) return tensor.steps > 0 ? Kind::kOptimizer : Kind::kTemporaries;
    if (is_brief && tensor.saw_forward) return Kind::kInputs;
    return tensor.steps == 0 && tensor.died != 0 ? Kind::kTemporaries : Kind::kOther;
  }

  const PeakStep& step_;
  bool is_on_gpu_;
  std::map<const Origin*, Maker> makers_;
  std::set<std::pair<std::size_t, std::int64_t>> parameters_;  // Their modules and sizes.
};

}  // namespace

std::vector<Nature> natures_in(const PeakStep& step, const std::string& pool) {
  Sorter sorter(step, pool_family(pool) == kCudaFamily);
  std::vector<Nature> natures;
  natures.reserve(step.tensors.size());
  for (const StepTensor& tensor : step.tensors) natures.push_back(sorter.nature_of(tensor));
  return natures;
}

}  // namespace peakgate
