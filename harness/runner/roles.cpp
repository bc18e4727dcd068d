#include "runner/roles.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "analysis/roles.h"
#include "runner/record_text.h"

namespace peakgate {
namespace {

using Members = std::vector<ProcessRecord*>;

bool works_for_itself(const ProcessRecord& record) {
  return record.header().has_trained || record.header().has_own_marks;
}

/// Lower is likelier to be the process that the command is about.
auto standing(const ProcessRecord* record) {
  return std::tuple(!works_for_itself(*record), !record->has_marks(),
                    record->has_marks() ? -record->header().steps * !works_for_itself(*record)
                                        : -record->header().tensor_work.bytes);
}

/// If no process trains, the one that took the most memory stands for the command.
ProcessRecord* largest_of(std::vector<ProcessRecord>& records) {
  return &*std::ranges::max_element(records.rbegin(), records.rend(), {}, [](const auto& record) {
    return record.header().pools[record::kRss].live.bytes;
  });
}

std::string prefix_of(const ProcessRecord& parent) {
  return parent.role.name == kMainRole ? "" : parent.role.name + "/";
}

Members in_native_tree(std::vector<ProcessRecord>& records) {
  Members members;
  for (ProcessRecord& record : records) {
    if (record.is_training()) members.push_back(&record);
  }
  const auto marked = std::ranges::find_if(members, &ProcessRecord::has_marks);
  if (marked != members.end()) std::rotate(members.begin(), marked, marked + 1);
  for (std::size_t i = 1; i < members.size(); ++i) {
    members[i]->role = {.name = fmt::format("worker:{}", i - 1)};
  }
  return members;
}

/// Whether these run turns on a cache, and what they take is not the program's to change.
bool is_compiler(const std::string& program) {
  constexpr std::array kNames{"as",       "cc1", "cc1plus", "cicc", "collect2", "compile_worker",
                              "cudafe++", "ld",  "lto1",    "nvcc", "ptxas"};
  return std::ranges::count(kNames, program.substr(0, program.find('.'))) > 0 ||
         program.starts_with("clang") || program.ends_with("-ld") || program.ends_with("-as");
}

/// For a process that has no other role; empty if it is too small to need one.
std::string helper_role(const ProcessRecord& record) {
  constexpr Bytes kLeast = 8 << 20;
  const std::string program = text_of(record.header().program);
  if (is_compiler(program)) return kCompilerRole;
  if (record.largest_own_peak() < kLeast) return "";
  const std::string function = text_of(record.header().function);
  return fmt::format("{}:{}", kHelperRole, function.empty() ? program : function);
}

class PythonTree {
 public:
  explicit PythonTree(std::vector<ProcessRecord>& records) {
    for (ProcessRecord& record : records) {
      if (record.facts().is_worker) {
        workers_[record.header().pid].push_back(&record);
      } else if (record.is_training()) {
        unnamed_.insert(&record);
      }
    }
  }

  Members name_all() {
    name_ranks();
    if (members_.empty() && !unnamed_.empty()) {
      name(*std::ranges::min_element(unnamed_, {}, standing), {});
    }
    if (members_.empty()) return {};
    const std::string node = prefix_of(*members_.front());
    int count = 0;
    for (ProcessRecord* record : std::set(unnamed_)) {
      if (works_for_itself(*record)) name(record, {fmt::format("{}process:{}", node, ++count)});
    }
    for (const ProcessRecord* parent : Members(members_)) name_workers_of(*parent);
    // Launchers and compilers import torch, which allocates a few tensors.
    constexpr Bytes kLeastForHelper = 1 << 20;
    for (ProcessRecord* record : std::set(unnamed_)) {
      if (record->largest_tensor_peak() < kLeastForHelper) continue;
      name(record, {.name = node + kHelperRole, .duty = Duty::kHelper});
    }
    return members_;
  }

 private:
  void name(ProcessRecord* record, Role role) {
    record->role = std::move(role);
    members_.push_back(record);
    unnamed_.erase(record);
  }

  /// A rank's children inherit its number.
  void name_ranks() {
    std::map<int, ProcessRecord*> ranks;
    for (ProcessRecord* record : unnamed_) {
      const std::optional<int>& rank = record->facts().rank;
      if (!rank) continue;
      ProcessRecord*& holder = ranks[*rank];
      if (holder == nullptr || standing(record) < standing(holder)) holder = record;
    }
    for (const auto& [rank, record] : ranks) {
      name(record, {.name = rank == 0 ? kMainRole : fmt::format("rank:{}", rank), .rank = rank});
    }
  }

  void name_workers_of(const ProcessRecord& parent) {
    const Facts& facts = parent.facts();
    std::multimap<std::pair<bool, int>, std::pair<ProcessRecord*, int>> lives;
    for (const Facts::Worker& worker : facts.workers) {
      // One that was ended before it began has no record. In a long run, ids come round again.
      std::deque<ProcessRecord*>& with_id = workers_[worker.pid];
      if (with_id.empty()) continue;
      const bool is_side = !facts.trained_on.empty() && !facts.trained_on.contains(worker.iterator);
      lives.insert({{is_side, worker.index}, {with_id.front(), worker.prefetch}});
      with_id.pop_front();
    }
    for (const auto& [place, life] : lives) {
      name(life.first, {.name = fmt::format("{}{}worker:{}", prefix_of(parent),
                                            place.first ? "eval/" : "", place.second),
                        .duty = Duty::kWorker,
                        .prefetch = life.second});
    }
  }

  Members members_;
  std::set<ProcessRecord*> unnamed_;  // In the order of their start.
  std::map<pid_t, std::deque<ProcessRecord*>> workers_;
};

}  // namespace

Cast assign_roles(std::vector<ProcessRecord> records) {
  const bool is_python =
      std::ranges::any_of(records, [](const auto& r) { return r.header().follows_python; });
  Members members = is_python ? PythonTree(records).name_all() : in_native_tree(records);
  if (members.empty() && !records.empty()) members.push_back(largest_of(records));
  Cast cast;
  const std::set has_role(members.begin(), members.end());
  std::multimap<std::string, ProcessRecord*> helpers;
  for (ProcessRecord& record : records) {
    if (!has_role.contains(&record)) helpers.emplace(helper_role(record), &record);
  }
  for (const auto& [name, record] : helpers) {
    record->role = {.name = prefix_of(*members.front()) + name, .duty = Duty::kHelper};
    name.empty() ? cast.bystanders.push_back(std::move(*record)) : members.push_back(record);
  }
  cast.named.reserve(members.size());
  for (ProcessRecord* member : members) cast.named.push_back(std::move(*member));
  return cast;
}

}  // namespace peakgate
