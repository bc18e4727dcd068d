#include <algorithm>
#include <ranges>
#include <tuple>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kFullLife{50,
                              "A life counts if it has {n}% of the longest one's steps, since a "
                              "shorter one is mostly warm-up."};
constexpr Threshold kLeastLives{
    50,
    "A finding stands if {n}% of the lives that count have it, since they all run the same code."};
constexpr std::array kThresholds{kFullLife, kLeastLives};

/// The middle one of each kind. It is excused if too few of the `count` lives have that kind.
std::vector<Finding> typical(std::vector<Finding> findings, std::int64_t count, bool may_be_rare) {
  std::map<std::tuple<std::string, Shape, std::string>, std::vector<Finding>> by_kind;
  for (Finding& finding : findings) {
    if (finding.shape == Shape::kLeak && count > 1) finding.shape = Shape::kAccumulation;
    by_kind[{finding.pool, finding.shape, finding.phase}].push_back(finding);
  }
  std::vector<Finding> kept;
  for (std::vector<Finding>& like : by_kind | std::views::values) {
    const int first_epoch = like.front().epoch;
    std::ranges::sort(like, {}, &Finding::bytes);
    Finding& middle = kept.emplace_back(like[like.size() / 2]);
    middle.epoch = first_epoch;
    if (!may_be_rare && std::ssize(like) * 100 < count * kLeastLives.value)
      middle.excused_by = {std::string(kFewLivesRule.name)};
  }
  sort_findings(kept);
  return kept;
}

bool is_rare(const Finding& finding) {
  return std::ranges::count(finding.excused_by, kFewLivesRule.name) > 0;
}

}  // namespace

const Rule kFewLivesRule{"few_lives", "Only a few of a role's processes show it.", R"(
Workers and helpers are many short processes that share a role, and the middle one speaks for them.
What a worker never frees is freed when it ends, so a leak in several lives is an `accumulation`.)",
                         kThresholds};

Shapes typical_shapes(std::span<const Shapes> shapes, std::span<const Trace> lives) {
  const std::int64_t most_steps = std::ranges::max_element(lives, {}, &Trace::steps)->steps();
  Shapes all;
  std::int64_t count = 0;
  for (std::size_t i = 0; i < lives.size(); ++i) {
    std::ranges::copy(shapes[i].excused, std::back_inserter(all.excused));
    if (lives[i].steps() * 100 < most_steps * kFullLife.value) {
      for (const Finding& finding : shapes[i].findings)
        all.excused.emplace_back(finding).excused_by = {std::string(kFewLivesRule.name)};
      continue;
    }
    ++count;
    std::ranges::copy(shapes[i].findings, std::back_inserter(all.findings));
    std::ranges::copy_if(shapes[i].growth, std::back_inserter(all.growth),
                         [](const Finding& one) { return !one.is_drift() && !one.is_garbage(); });
  }
  all.growth = typical(all.growth, count, /*may_be_rare=*/false);
  all.findings = typical(all.findings, count, /*may_be_rare=*/false);
  all.excused = typical(all.excused, count, /*may_be_rare=*/true);
  std::ranges::copy_if(all.findings, std::back_inserter(all.excused), is_rare);
  std::erase_if(all.findings, is_rare);
  std::erase_if(all.growth, is_rare);
  return all;
}

}  // namespace peakgate
