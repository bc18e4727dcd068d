#include "export/phrases.h"

#include <fmt/format.h>

#include <ranges>

#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string total_of(const Finding& finding) {
  std::string size = format_size(finding.bytes);
  if (finding.blocks <= 0) return size;
  return size + " in " +
         count_of(finding.blocks, is_tensor_pool(finding.pool) ? "tensor" : "block");
}

std::string details_of(const Finding& finding) {
  const std::string rate = format_size(Growth::of(finding).bytes_per_step);
  switch (finding.shape) {
    case Shape::kLeak:
      return fmt::format("{} a step, from {}; {} by the end", rate, finding.phase,
                         total_of(finding));
    case Shape::kAccumulation:
      return fmt::format("{} a step in {}, up to {}", rate, finding.phase, total_of(finding));
    case Shape::kCarryOver:
      return fmt::format("{} from {}, held through {}", total_of(finding), finding.phase,
                         finding.held_through);
    case Shape::kSpike:
      return fmt::format("{} above a usual step, in {}", total_of(finding), finding.phase);
    default:
      return fmt::format("grew by {}, most in epoch {}{}", total_of(finding), finding.epoch,
                         finding.is_open ? "" : ", and stopped");
  }
}

/// "heap of worker:0 by 2.00 MiB in load, at data.py:12 in decode".
std::string rise_and_line(const Comparison& rise, const std::string& device) {
  const std::vector<Site>& sites = rise.cause.sites;
  return fmt::format("{}{} by {} in {}{}", labelled(rise.pool, device),
                     rise.process == kMainRole ? "" : " of " + rise.process,
                     amount(rise, rise.rise()), rise.phase,
                     sites.empty() ? "" : ", at " + describe(sites.front().origin->place));
}

}  // namespace

std::vector<std::string> warnings_of(const RunResult& run) {
  std::vector<std::string> texts = run.warnings;
  for (const Comparison& growth : telling(run.judgement.warnings)) {
    texts.push_back(
        fmt::format("new growth, too slow to fail: {}", rise_and_line(growth, run.device)));
  }
  for (const Comparison& rise : run.forgiven) {
    texts.push_back(fmt::format("a first run failed, and this second did not: it was up in {}",
                                rise_and_line(rise, run.device)));
  }
  return texts;
}

std::vector<std::string> virtual_notes_of(const RunResult& run) {
  constexpr std::int64_t kMostPlaces = 5;
  if (!run.virtual_run) return {};
  const std::vector<MadeUp>& places = run.virtual_run->made_up;
  std::vector<std::string> notes;
  for (const auto& [file, line, what] : places | std::views::take(kMostPlaces)) {
    notes.push_back(
        fmt::format("at {}, a made-up value decided {}, so the figures after it are estimates",
                    file.empty() ? "an unknown line" : describe(Frame{.file = file, .line = line}),
                    what.empty() ? "a size or a branch" : what));
  }
  if (std::ssize(places) > kMostPlaces) {
    notes.push_back(fmt::format("result.json has {} with a made-up value",
                                count_of(std::ssize(places) - kMostPlaces, "more place")));
  }
  for (const std::string& memory : run.virtual_run->missing) {
    notes.push_back(fmt::format("the virtual GPU leaves out {}, so a card may need more", memory));
  }
  return notes;
}

std::string describe(const VirtualGpu& gpu) {
  const std::string room = format_size(gpu.card.memory - gpu.card.context);
  if (gpu.count == 1)
    return fmt::format("{}, with {} for PyTorch's allocator", gpu.card.name, room);
  return fmt::format("{} x {}, each with {} for PyTorch's allocator", gpu.count, gpu.card.name,
                     room);
}

std::string shift_of(const Comparison& comparison) {
  if (std::abs(comparison.shift) <= std::abs(comparison.rise()) / 100) return "";
  return (comparison.shift > 0 ? "+" : "-") + format_size(std::abs(comparison.shift));
}

std::string labelled(const std::string& pool_or_device) {
  return pool_or_device + (is_simulated(pool_or_device) ? " (simulated)" : "");
}

std::string labelled(const std::string& pool, const std::string& device) {
  if (!is_virtual(device) || !is_device_pool(pool) || is_simulated(pool)) return labelled(pool);
  return pool + (is_tensor_pool(pool) ? " (virtual)" : " (virtual, an estimate)");
}

std::string title_of(const RunResult& run) {
  if (!run.command.empty()) return fmt::format("{} on {}", run.name, labelled(run.device));
  return fmt::format("{}, {}, on {}", run.name, run.variant, labelled(run.device));
}

std::string describe(const Finding& finding, const std::string& device) {
  return fmt::format("{} in {}{}: {}", name_of(finding.shape), labelled(finding.pool, device),
                     finding.process == kMainRole ? "" : " of " + finding.process,
                     details_of(finding));
}

std::string describe(const Forecast& forecast, const std::string& device) {
  const std::map<std::string, std::string> sources{{"option", ""},
                                                   {"limit", " (the limit)"},
                                                   {"device", " (the GPU's)"},
                                                   {"machine", " (this machine's)"}};
  const auto source = sources.find(forecast.capacity.source);
  const std::string capacity =
      format_size(forecast.capacity.bytes) + (source == sources.end() ? "" : source->second);
  const std::string memory =
      forecast.pool == kRssPool ? "the host" : labelled(forecast.pool, device);
  if (!forecast.runs_out) {
    return fmt::format("{} never runs out of {}: the epoch ends first, after {} and at {}", memory,
                       capacity, count_of(forecast.steps, "step"), format_size(forecast.peak));
  }
  const auto& [epoch, phase, step] = *forecast.runs_out;
  return fmt::format("{} runs out of {} in epoch {}, {} step {}{}", memory, capacity, epoch, phase,
                     step,
                     forecast.epoch_steps
                         ? fmt::format(", at {} an epoch", count_of(*forecast.epoch_steps, "step"))
                         : ", if the epoch is that long");
}

std::string describe(const Frame& frame) {
  std::string place = frame.file.empty() ? frame.module : frame.file;
  if (frame.line > 0) place += fmt::format(":{}", frame.line);
  return frame.function.empty() ? place : fmt::format("{} in {}", place, frame.function);
}

std::string describe(const Site& site) {
  const Bytes before = site.baseline.value_or(0);
  return fmt::format("{}: {}{}{}", describe(site.origin->place), site.is_estimate ? "about " : "",
                     format_size(site.bytes), before > 0 ? ", up from " + format_size(before) : "");
}

std::string describe(const std::optional<Life>& life) {
  if (!life) return "none that outlived its step was seen to be released";
  if (life->released == "exit")
    return fmt::format("born in {}, and held until the exit", life->born);
  const char* later = life->epochs == 1 ? " of the next epoch" : " of a later epoch";
  return fmt::format("born in {}, released in {}{}", life->born, life->released,
                     life->epochs > 0 ? later : "");
}

std::string describe(const EnvironmentChange& change, const std::string& when) {
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  return fmt::format("{} is {}, and was {} {}", change.key, shown(change.measured),
                     shown(change.baseline), when);
}

std::string amount(const Comparison& comparison, Bytes bytes) {
  return format_size(bytes) + (comparison.measure == Measure::kGrowth ? "/step" : "");
}

std::string hint_for(Shape shape) {
  switch (shape) {
    case Shape::kLeak:
      return "look for what is kept again and again, and never released";
    case Shape::kAccumulation:
      return "look for what each step keeps until the epoch or phase ends";
    case Shape::kCarryOver:
      return "look for what one phase makes, and could release before the next begins";
    case Shape::kSpike:
      return "look for what that phase holds all at once";
    case Shape::kPlateau:
      return "look for a new cache or lazily made state";
    case Shape::kNone:
      break;
  }
  return "look for what is larger, or lives longer, in that phase";
}

}  // namespace peakgate
