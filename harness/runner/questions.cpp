#include "runner/questions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "runner/record_text.h"

namespace peakgate {

std::string encode(const std::vector<Question>& questions) {
  constexpr std::size_t kMostDigests = 600;  // A variable may have 128 KiB.
  std::string text;
  for (const Question& question : questions) {
    const auto is_named = [&](record::Slot slot) {
      using enum record::Accelerator;
      return std::ranges::any_of(std::array{kCuda, kHip, kXpu},
                                 [&](auto kind) { return pool_name(slot, kind) == question.pool; });
    };
    record::Slot slot = 0;
    while (slot < record::kHeap && !is_named(slot)) ++slot;
    text += fmt::format("{:d} {:d} {} {} {} {}\n", question.is_about_worker(),
                        slot == record::kHeap, slot, question.when.samples, question.when.level,
                        fmt::join(question.digests | std::views::take(kMostDigests), " "));
  }
  return text;
}

}  // namespace peakgate
