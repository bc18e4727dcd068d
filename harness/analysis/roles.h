// What a role's name says about how its process is judged. docs/processes.md has the roles.
#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>

namespace peakgate {

inline constexpr const char* kHelperRole = "helper";
inline constexpr const char* kCompilerRole = "compiler";
inline constexpr const char* kTreeRole = "tree";  // The total of one node's processes.

/// The role without its rank and its number or name: "eval/worker" for "rank:1/eval/worker:0".
inline std::string role_kind(std::string_view role) {
  const bool is_under_rank = role.starts_with("rank:") && role.find('/') != std::string_view::npos;
  if (is_under_rank) role.remove_prefix(role.find('/') + 1);
  role = role.substr(0, role.find(':'));
  return std::string(role == "main" ? "rank" : role);
}

inline bool is_worker_role(std::string_view role) { return role_kind(role).ends_with("worker"); }

/// Those that train. The others come and go with the loaders' settings, or with a cache.
inline bool is_needed_role(std::string_view role) {
  const std::string kind = role_kind(role);
  return kind == "rank" || kind == "process";
}

/// Finds a process, or a profile, among thousands. They must outlive this, and stay in place.
template <typename Process>
class ByRole {
 public:
  template <typename Range>
  explicit ByRole(Range& processes) {
    for (Process& process : processes)
      known_.emplace(std::invoke(&Process::role, process), &process);
  }

  /// Null if there is none.
  Process* operator[](const std::string& role) const {
    const auto found = known_.find(role);
    return found == known_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, Process*> known_;
};

template <typename Range>
ByRole(Range&) -> ByRole<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

}  // namespace peakgate
