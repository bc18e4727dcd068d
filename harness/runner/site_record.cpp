#include "runner/site_record.h"

#include <cstring>
#include <utility>

#include "runner/record_text.h"

namespace peakgate {
namespace {

/// The stretches in which a life began and ended.
using Span = std::pair<std::uint32_t, std::uint32_t>;

Life life_in(const Trace& trace, Span span) {
  const auto [born, released] = span;
  const Stretch& last = trace.stretches[released];
  const bool is_at_exit =
      trace.intervals[last.last - 1].place == Interval::Place::kTeardown && last.steps == 0;
  return {.born = trace.stretches[born].phase,
          .released = is_at_exit ? "exit" : last.phase,
          .epochs = is_at_exit ? 0 : last.epoch - trace.stretches[born].epoch};
}

}  // namespace

bool SiteRecord::add(const record::FileEntry& entry) {
  const auto path = entry.path;
  files_.emplace_back(path.data(), strnlen(path.data(), path.size()));
  return true;
}

bool SiteRecord::add(const record::FrameEntry& entry) {
  frames_.push_back(entry);
  return entry.file - 1 < files_.size();
}

bool SiteRecord::add(const record::CallEntry& entry) {
  calls_.push_back(+entry.frame);
  return entry.frame - 1 < frames_.size();
}

bool SiteRecord::add(const record::StackEntry& entry) {
  stacks_.push_back({.frames = std::exchange(calls_, {}), .digest = entry.digest});
  return true;
}

bool SiteRecord::add(const record::SiteEntry& entry) {
  if (entry.stack - 1 >= stacks_.size()) return false;
  if (!stacks_[entry.stack - 1].frames.empty()) sites_.push_back(entry);
  return true;
}

bool SiteRecord::add(const record::TensorEntry& entry) {
  if (entry.stack - 1 >= stacks_.size() || entry.forward_stack > stacks_.size()) return false;
  if (!stacks_[entry.stack - 1].frames.empty() && entry.bytes > 0) tensors_.push_back(entry);
  return entry.died == 0 || entry.died > entry.born;
}

bool SiteRecord::add(const record::PeakStepEntry& entry) {
  peak_steps_[entry.slot] = {entry.has_backward, std::exchange(tensors_, {})};
  return true;
}

const std::shared_ptr<const Origin>& SiteRecord::origin_of(std::uint32_t stack,
                                                           Origins& source) const {
  origins_.resize(stacks_.size());
  known_calls_.resize(frames_.size());
  std::shared_ptr<const Origin>& origin = origins_[stack - 1];
  if (origin) return origin;
  std::vector<Origins::Call*> calls;
  for (const std::uint32_t id : stacks_[stack - 1].frames) {
    const record::FrameEntry& frame = frames_[id - 1];
    Origins::Call*& call = known_calls_[id - 1];
    if (call == nullptr) {
      call = source.call_at(
          {files_[frame.file - 1], frame.place, text_of(frame.function), frame.is_native});
    }
    calls.push_back(call);
  }
  return origin = source.origin_of(std::move(calls));
}

std::map<record::Slot, PeakStep> SiteRecord::peak_steps(
    const std::map<std::uint64_t, std::string>& modules, Origins& source) const {
  std::map<record::Slot, PeakStep> steps;
  for (const auto& [slot, logged] : peak_steps_) {
    PeakStep& step = steps[slot] = {.modules = {""}, .has_backward = logged.first};
    std::map<std::uint64_t, std::size_t> numbers;
    for (const record::TensorEntry& entry : logged.second) {
      const std::uint64_t module =
          modules.contains(+entry.module) ? entry.module : entry.outer_module;
      std::size_t& number = numbers[module];
      if (const auto path = modules.find(module); number == 0 && path != modules.end()) {
        number = step.modules.size();
        step.modules.push_back(path->second);
      }
      const bool has_forward =
          entry.forward_stack != 0 && !stacks_[entry.forward_stack - 1].frames.empty();
      step.tensors.push_back(
          {.bytes = entry.bytes,
           .address = entry.address,
           .born = entry.born,
           .died = entry.died,
           .origin = origin_of(entry.stack, source),
           .forward = origin_of(has_forward ? entry.forward_stack : entry.stack, source),
           .module = number,
           .stage = static_cast<StepTensor::Stage>(entry.stage),
           .label = static_cast<StepTensor::Label>(entry.label),
           .is_early = entry.is_early,
           .has_graph = entry.has_graph,
           .saw_forward = entry.saw_forward,
           .saw_backward = entry.saw_backward,
           .outlived_backward = entry.outlived_backward,
           .steps = entry.steps});
    }
  }
  return steps;
}

void SiteRecord::end_census(std::size_t sample) {
  counts_.push_back({.sample = sample, .sites = std::exchange(sites_, {})});
  drop_provisional_census();
}

void SiteRecord::confirm_provisional_census(std::size_t sample) {
  if (provisional_.empty()) return;
  counts_.push_back({.sample = sample, .sites = std::exchange(provisional_, {})});
}

std::vector<Census> SiteRecord::censuses(const Trace& trace, std::uint32_t first_stretch,
                                         record::Accelerator accelerator, Origins& source) const {
  std::map<std::pair<std::uint32_t, record::Slot>, Span> lives;  // The longest.
  for (const Count& count : counts_) {
    for (const record::SiteEntry& site : count.sites) {
      const std::uint32_t born = site.born - first_stretch;
      const std::uint32_t released = site.released - first_stretch;
      if (!site.has_life || born > released || released >= trace.stretches.size()) continue;
      auto& longest = lives.try_emplace({+site.stack, site.slot}, born, released).first->second;
      if (released - born > longest.second - longest.first) longest = {born, released};
    }
  }
  std::vector<Census> censuses;
  for (const Count& count : counts_) {
    if (count.sample >= trace.intervals.size()) break;
    Census& census = censuses.emplace_back(Census{.interval = count.sample});
    for (const record::SiteEntry& site : count.sites) {
      const Stack& stack = stacks_[site.stack - 1];
      const auto life = lives.find({+site.stack, site.slot});
      census.pools[pool_name(site.slot, accelerator)].push_back(
          {.origin = origin_of(site.stack, source),
           .digest = record::site_digest(stack.digest, site.is_early),
           .is_early = site.is_early,
           .is_import = site.is_import,
           .is_estimate = site.is_estimate,
           .life = life == lives.end() ? std::nullopt : std::optional(life_in(trace, life->second)),
           .step_peak = site.step_peak,
           .fullest_step = site.fullest_step,
           .last_step = site.last_step,
           .later_peak = site.later_peak,
           .now = site.now});
    }
  }
  return censuses;
}

}  // namespace peakgate
