#include "export/phrases.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <set>

#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string total_of(const Finding& finding) {
  std::string size = amount(finding.pool, finding.bytes);
  const Unit unit = pool_of(finding.pool).unit;
  if (finding.blocks <= 0 || unit == Unit::kCount) return size;
  const char* noun = unit == Unit::kMappings ? "mapping" : "segment";
  if (is_cause_pool(finding.pool)) noun = unit == Unit::kTensors ? "tensor" : "block";
  return size + " in " + count_of(finding.blocks, noun);
}

std::string details_of(const Finding& finding) {
  const std::string rate = pool_of(finding.pool).unit == Unit::kCount
                               ? fmt::format("{:g}", Growth::of(finding).blocks_per_step)
                               : format_size(Growth::of(finding).bytes_per_step);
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
  return fmt::format("{} by {} in {}{}", place_of(rise.pool, rise.process, device),
                     amount(rise, rise.rise()), rise.phase,
                     sites.empty() ? "" : ", at " + describe(sites.front().origin->place));
}

/// Where a virtual run's figures may not be a card's.
std::vector<Remark> notes_on(const VirtualRun& run) {
  constexpr std::int64_t kMostPlaces = 5;
  std::vector<Remark> notes;
  for (const auto& [file, line, what] : run.made_up | std::views::take(kMostPlaces)) {
    notes.push_back(
        say::kMadeUp(file.empty() ? "an unknown line" : describe(Frame{.file = file, .line = line}),
                     what.empty() ? "a size or a branch" : what));
  }
  if (const std::int64_t more = std::ssize(run.made_up) - kMostPlaces; more > 0)
    notes.push_back(say::kMoreMadeUp(count_of(more, "more place")));
  std::ranges::transform(run.missing, std::back_inserter(notes), say::kLeftOut);
  return notes;
}

}  // namespace

std::vector<Remark> warnings_of(const RunResult& run) {
  std::vector<Remark> warnings = run.warnings;
  for (const Comparison& growth : telling(run.judgement.warnings))
    warnings.push_back(say::kSlowGrowth(rise_and_line(growth, run.device)));
  for (const Comparison& rise : run.forgiven)
    warnings.push_back(say::kForgiven(rise_and_line(rise, run.device)));
  return warnings;
}

std::vector<Remark> notes_of(const RunResult& run) {
  std::vector<Remark> notes;
  if (run.virtual_run) notes = notes_on(*run.virtual_run);
  notes.insert(notes.end(), run.notes.begin(), run.notes.end());
  notes.insert(notes.end(), run.judgement.notes.begin(), run.judgement.notes.end());
  return notes;
}

std::vector<Remark> warnings_and_notes_of(const RunResult& run) {
  std::vector<Remark> all = warnings_of(run);
  std::ranges::move(notes_of(run), std::back_inserter(all));
  // A run that was read from a result has among its own notes those that are made here.
  std::set<std::string> seen;
  std::erase_if(all, [&](const Remark& note) { return !seen.insert(note.text).second; });
  return all;
}

std::string extent_of(const RunResult& run) {
  const ProcessReport& first = run.processes.front();
  const auto from = [](const std::string& source) {
    return source.empty() ? "" : " from " + source;
  };
  std::int64_t others = -run.training_steps();
  for (const EpochSummary& epoch : first.epochs) others += epoch.steps;
  std::string text = fmt::format("{}{}, {}{}", count_of(std::ssize(first.epochs), "epoch"),
                                 from(first.sources.epochs), count_of(run.training_steps(), "step"),
                                 from(first.sources.steps));
  if (others > 0) text += fmt::format(", {} other {}", others, others == 1 ? "batch" : "batches");
  return text;
}

std::string caught_errors_of(const RunResult& run) {
  const auto caught = std::ranges::count(run.out_of_memory, false, &OutOfMemoryEvent::fatal);
  if (caught == 0) return "";
  const OutOfMemoryEvent& first = run.out_of_memory.front();
  return fmt::format(
      "the program, or PyTorch as it tried algorithms, caught {} on {} and went on; the first was "
      "a request for {} in epoch {}, {}",
      count_of(caught, "out-of-memory error"), labelled(first.pool, run.device),
      format_size(static_cast<Bytes>(first.requested.value_or(0))), first.moment.epoch,
      first.moment.phase);
}

std::string describe_gain(const Comparison& better, const std::string& device) {
  return fmt::format("{} {} in {}: down by {}, to {}",
                     place_of(better.pool, better.process, device), name_of(better.measure),
                     better.phase, amount(better, -better.rise()), amount(better, better.measured));
}

std::string place_of(const std::string& pool, const std::string& process,
                     const std::string& device) {
  return labelled(pool, device) + (process == kMainRole ? "" : " of " + process);
}

std::string in_words(const std::string& pool, const std::string& process,
                     const std::string& device) {
  static const std::map<std::string_view, std::string> names{
      {kCudaFamily, "GPU tensors"},
      {kSimFamily, "device tensors"},
      {kCpuPool, "CPU tensors"},
      {"pinned", "pinned tensors"},
      {kHeapPool, "the heap"},
      {kRssPool, "resident memory"},
      {kPrivatePool, "private memory"},
      {kReservedFamily, "reserved GPU memory"},
      {kOtherFamily, "other libraries' GPU memory"},
      {kSharedPool, "shared memory"},
      {kMappedPool, "the memory of mapped files"},
      {kDescriptorsPool, "the number of descriptors"}};
  const auto name = names.find(pool_family(pool));
  std::string text =
      name != names.end() ? name->second : pool + (is_tensor_pool(pool) ? " tensors" : " memory");
  if (name != names.end() && is_device_pool(pool) && !device_of(pool).ends_with(":0"))
    text += " on " + device_of(pool);
  if (process != kMainRole)
    text += " of " + (process == kTreeRole ? "all processes together" : process);
  return text + labelled(pool, device).substr(pool.size());
}

std::string percent(double share) { return fmt::format("{:g}%", std::round(share * 1000) / 10); }

std::string headroom_of(const RunResult& run) {
  if (!run.room || !run.room->headroom) return "";
  const Room& room = *run.room;
  return fmt::format("{} of the card is free ({}){}; at least {} must be",
                     percent(room.free_share(room.needed)),
                     format_size(room.capacity - room.needed),
                     room.needed_before ? fmt::format(", and {} was for the baseline",
                                                      percent(room.free_share(*room.needed_before)))
                                        : "",
                     percent(*room.headroom));
}

std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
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
  return fmt::format("{} in {}: {}", name_of(finding.shape),
                     place_of(finding.pool, finding.process, device), details_of(finding));
}

std::string describe(const Forecast& forecast, const std::string& device) {
  const std::map<std::string, std::string> sources{{"option", ""},
                                                   {"limit", " (the limit)"},
                                                   {"device", " (the GPU's)"},
                                                   {"machine", " (the machine's)"},
                                                   {"/dev/shm", " (/dev/shm)"},
                                                   {"ulimit -n", " (ulimit -n)"}};
  const auto source = sources.find(forecast.capacity.source);
  const bool is_count = pool_of(forecast.pool).unit == Unit::kCount;
  const std::string capacity = amount(forecast.pool, forecast.capacity.bytes) +
                               (is_count ? " " + forecast.pool : "") +
                               (source == sources.end() ? "" : source->second);
  std::string memory = place_of(forecast.pool, forecast.process, device);
  if (forecast.pool == kRssPool) memory = "the host";
  if (forecast.pool == kSharedPool) memory = "shared memory";
  if (is_count) memory = forecast.process == kMainRole ? "the process" : forecast.process;
  if (!forecast.runs_out) {
    return fmt::format("{} never runs out of {}: the epoch ends first, after {} and at {}", memory,
                       capacity, count_of(forecast.steps, "step"),
                       amount(forecast.pool, forecast.peak));
  }
  const auto& [epoch, phase, step] = *forecast.runs_out;
  return fmt::format("{} runs out of {} in epoch {}, {} step {}{}", memory, capacity, epoch, phase,
                     step,
                     forecast.epoch_steps
                         ? fmt::format(", at {} an epoch", count_of(*forecast.epoch_steps, "step"))
                         : ", if the epoch is that long");
}

std::vector<std::string> describe(const CardAccount& account) {
  std::vector<std::string> parts;
  const auto add = [&](std::optional<Bytes> bytes, const char* what) {
    if (bytes > 0) parts.push_back(fmt::format("{} {}", format_size(*bytes), what));
  };
  add(account.tensors, "in live tensors");
  add(account.cached, "cached, and of no use for this request");
  add(account.in_graphs, "kept idle in the pools of CUDA graphs");
  add(account.other, "taken by other libraries");
  add(account.elsewhere, "in the context, or in other processes");
  add(account.free, "free");
  parts.emplace_back(account.is_fragmented ? "fragmentation was the cause"
                                           : "fragmentation was not the cause");
  return parts;
}

std::string describe(const Frame& frame) {
  std::string place = frame.file.empty() ? frame.module : frame.file;
  if (frame.line > 0) place += fmt::format(":{}", frame.line);
  return frame.function.empty() ? place : fmt::format("{} in {}", place, frame.function);
}

std::string describe(const Site& site) {
  const Bytes before = site.baseline.value_or(0);
  std::string size = format_size(site.bytes);
  if (before > 0) size = fmt::format("{} more, {} in all", format_size(site.bytes - before), size);
  return fmt::format("{}: {}{}", describe(site.origin->place), site.is_estimate ? "about " : "",
                     size);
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

std::string amount(const std::string& pool, Bytes figure) {
  return pool_of(pool).unit == Unit::kCount ? std::to_string(figure) : format_size(figure);
}

std::string amount(const Comparison& comparison, Bytes bytes) {
  return amount(comparison.pool, bytes) + (comparison.measure == Measure::kGrowth ? "/step" : "");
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
