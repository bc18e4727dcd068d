#include "cli/fit_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/cards.h"
#include "cli/placeholders.h"
#include "runner/gpus.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

constexpr std::size_t kMostSearches = 256;

Range parse_range(const std::string& name, const std::string& text) {
  const std::size_t dots = text.find("..");
  const std::size_t colon = std::min(text.find(':', dots), text.size());
  const std::string low = text.substr(0, dots);
  Range range{.name = name,
              .low = low == "0" ? 0 : parse_count(low, kMostSteps),
              .high = parse_count(text.substr(dots + 2, colon - dots - 2), kMostSteps),
              .stride = colon < text.size() ? parse_count(text.substr(colon + 1), kMostSteps) : 1};
  if (range.high < range.low) throw InputError("the range ends before it begins");
  range.high -= (range.high - range.low) % range.stride;
  return range;
}

/// Each of `choices` with each value of the list.
std::vector<Environment> with_each(const std::vector<Environment>& choices, const std::string& name,
                                   const std::string& list) {
  std::vector<std::string> values;
  for (const auto part : std::views::split(list, ',')) {
    std::string value(part.begin(), part.end());
    value.erase(0, value.find_first_not_of(' '));
    if (value.empty()) throw InputError("a value is empty");
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  std::vector<Environment> all;
  for (const Environment& earlier : choices) {
    for (const std::string& value : values) all.emplace_back(earlier)[name] = value;
  }
  if (all.size() > kMostSearches)
    throw InputError(fmt::format("the lists make over {} searches", kMostSearches));
  return all;
}

/// Sets `range` if one is given, and returns every choice from the lists.
std::vector<Environment> parse_varied(const std::vector<std::string>& varied, Range& range) {
  std::vector<Environment> choices(1);
  for (const std::string& text : varied) {
    const std::string name = text.substr(0, text.find('='));
    const std::string values = text.substr(std::min(name.size() + 1, text.size()));
    try {
      if (!is_placeholder_name(name) || values.empty())
        throw InputError("write it as in batch=1..512, or precision=fp32,bf16");
      if (name == range.name || choices.front().contains(name))
        throw InputError("that name is varied twice");
      const bool is_range =
          values.find("..") != std::string::npos && values.find('/') == std::string::npos;
      const bool has_dash = values.find_first_not_of("0123456789-") == std::string::npos &&
                            values.find('-', 1) != std::string::npos;
      if (has_dash) throw InputError("a range has two dots, as in 1..512");
      if (is_range && !range.name.empty())
        throw InputError("only one name can have a range; give this one a list");
      if (is_range) {
        range = parse_range(name, values);
      } else {
        choices = with_each(choices, name, values);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("--vary {}: {}", printable(text), error.what()));
    }
  }
  return choices;
}

/// A scenario is planned for each device, and only those with a bound can be asked about.
Job only_job(const Options& options) {
  std::vector<Job> jobs = plan(options);
  if (jobs.size() > 1) {
    std::erase_if(jobs, [](const Job& job) {
      const Limits& limits = job.program.limits;
      return job.is_scenario && ((job.device_pool.empty() && !limits.memory) ||
                                 (job.device_pool == kSimPool && !limits.device));
    });
  }
  if (jobs.size() == 1) return jobs.front();
  throw InputError(
      "fit takes one job: a command after --, or one name of the suite's, with one device that has "
      "a limit");
}

bool has_bound(const Program& program) {
  return program.virtual_gpu || program.limits.memory || program.limits.device ||
         !list_gpus().gpus.empty();
}

}  // namespace

FitPlan::FitPlan(const Options& options) {
  const std::vector<Environment> all_choices = parse_varied(options.varied, start_.range);
  const auto add_searches = [&](const std::optional<std::string>& card) {
    for (const Environment& choices : all_choices) {
      Options& own = options_.emplace_back(options);
      own.values = choices;
      own.virtual_gpu.model = card;
      const Job job = job_for(options_.size() - 1, start_.range.low);
      start_.headroom = job.headroom.value_or(0);
      Search& search = start_.searches.emplace_back(Search{.device = job.device});
      for (const auto& [name, value] : choices)
        search.choices[name] = printable(masked_value(name, value));
    }
  };
  std::vector<std::string> cards = options.cards;
  if (cards.empty()) {
    add_searches(std::nullopt);
    if (has_bound(job_for(0, start_.range.low).program)) return;
    if (!options.varied.empty()) {
      throw InputError(
          "fit needs something to fit into, and this machine has no GPU; give --virtual-gpu MODEL, "
          "or --memory-limit SIZE for the host");
    }
    options_.clear();
    start_.searches.clear();
  }
  if (cards.empty() || std::ranges::count(cards, "all") > 0) {
    cards = card_names();
    std::ranges::stable_sort(cards, {},
                             [](const std::string& name) { return find_card(name).card.memory; });
  }
  std::ranges::for_each(cards, add_searches);
}

Job FitPlan::job_for(std::size_t search, std::int64_t value) const {
  Options options = options_.at(search);
  Environment values = options.values.value_or(Environment());
  if (!start_.range.name.empty()) values[start_.range.name] = std::to_string(value);
  options.values = values;
  Job job = only_job(options);
  if (!values.empty() && !options.command.empty() && !options.name) job.name.clear();
  for (const auto& [name, text] : values) {
    if (!job.values.contains(name)) {
      throw InputError(
          fmt::format("--vary {0}: nothing would change, since no {{{0}}} is in the command, the "
                      "suite's environment or a setting",
                      name));
    }
    job.name += fmt::format("{}{}={}", job.name.empty() ? "" : " ", name,
                            printable(masked_value(name, text)));
  }
  job.program.limits.is_trial = true;
  return job;
}

}  // namespace peakgate
