#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>

namespace peakgate {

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
