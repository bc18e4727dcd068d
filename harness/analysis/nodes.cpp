#include "analysis/nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "analysis/sentences.h"
#include "support/error.h"

namespace peakgate {
namespace {

void refuse_stranger(const Node& first, const Node& node) {
  const auto require_same = [&](const char* what, const auto& expected, const auto& found) {
    if (expected == found) return;
    throw InputError(fmt::format("{}: is not from the same job as {}: its {} is '{}', not '{}'",
                                 node.source, first.source, what, found, expected));
  };
  require_same("name", first.run.name, node.run.name);
  if (is_virtual(first.run.device) || is_virtual(node.run.device))
    require_same("device", first.run.device, node.run.device);
  if (!first.run.ranks || !node.run.ranks) return;
  require_same("number of ranks", first.run.ranks->world_size, node.run.ranks->world_size);
  require_same("id", first.run.ranks->job, node.run.ranks->job);
}

void add_ranks(RunResult& whole, Node& node) {
  // A node that failed before it knew its ranks has only called its first process "main".
  if (!node.run.ranks && !node.run.was_measured) return;
  if (!node.run.ranks) {
    throw InputError(node.source + ": has no ranks: the program was not part of a distributed job");
  }
  if (!whole.ranks) whole.ranks = {node.run.ranks->job, node.run.ranks->world_size};
  for (const int rank : node.run.ranks->measured) {
    if (whole.ranks->measured.insert(rank).second) continue;
    throw InputError(fmt::format("{}: has rank {}, which another node has too", node.source, rank));
  }
  std::ranges::move(node.run.processes, std::back_inserter(whole.processes));
  std::ranges::move(node.run.trees, std::back_inserter(whole.trees));
  std::ranges::move(node.run.forecasts, std::back_inserter(whole.forecasts));
}

/// Running out of memory outranks the failures that it causes on the other nodes.
void add_ending(RunResult& whole, const Node& node) {
  std::ranges::copy(node.run.out_of_memory, std::back_inserter(whole.out_of_memory));
  whole.is_garbled |= node.run.is_garbled;
  const bool is_out_of_memory = node.run.outcome == Outcome::kOutOfMemory;
  if (node.run.was_measured || (!whole.was_measured && !is_out_of_memory)) return;
  whole.was_measured = false;
  whole.outcome = node.run.outcome;
  whole.judgement = {.verdict = is_out_of_memory ? Verdict::kRegression : Verdict::kUnjudged,
                     .reason = {node.run.judgement.reason.key,
                                node.source + ": " + node.run.judgement.reason.text}};
}

void add_virtual_remarks(VirtualRun& whole, const VirtualRun& node) {
  const auto add_new = [](auto& all, const auto& more) {
    for (const auto& one : more) {
      if (std::ranges::count(all, one) == 0) all.push_back(one);
    }
  };
  add_new(whole.made_up, node.made_up);
  add_new(whole.missing, node.missing);
}

}  // namespace

RunResult join_nodes(std::vector<Node> nodes, const std::vector<std::string>& absent) {
  std::ranges::stable_sort(nodes, {}, [](const Node& node) {
    const std::optional<Ranks>& ranks = node.run.ranks;
    return ranks && !ranks->measured.empty() ? *ranks->measured.begin() : INT_MAX;
  });
  const RunResult& first = nodes.front().run;
  RunResult whole{.name = first.name,
                  .variant = first.variant,
                  .device = first.device,
                  .command = first.command,
                  .outcome = Outcome::kCompleted,
                  .was_measured = true,
                  .unmeasured = first.unmeasured,
                  .virtual_run = first.virtual_run,
                  .environment = first.environment,
                  .packages = first.packages,
                  .batch = first.batch};
  for (Node& node : nodes) {
    refuse_stranger(nodes.front(), node);
    add_ranks(whole, node);
    add_ending(whole, node);
    if (whole.virtual_run && node.run.virtual_run)
      add_virtual_remarks(*whole.virtual_run, *node.run.virtual_run);
  }
  if (whole.was_measured && !absent.empty()) {
    whole.was_measured = false;
    whole.judgement.reason = say::kNoNode(absent[0]);
  }
  if (whole.was_measured) whole.judgement.reason = whole.missing_ranks();
  return whole;
}

}  // namespace peakgate
