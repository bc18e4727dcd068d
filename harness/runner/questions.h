// What --explain asks of a Python program in its extra run. peakgate/attach/explain.py answers.
#pragma once

#include <string>
#include <vector>

#include "analysis/site.h"

namespace peakgate {

struct Question {
  std::string role;
  std::string pool;
  Instant when;
  std::vector<std::uint64_t> digests;

  [[nodiscard]] bool is_about_worker() const { return role.find("worker:") != std::string::npos; }
};

/// The text for the program's environment.
std::string encode(const std::vector<Question>& questions);

}  // namespace peakgate
