#include "runner/questions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "runner/record_text.h"

namespace peakgate {

std::string encode(const std::vector<Question>& questions) {
  constexpr std::size_t kMostDigests = 600;  // A variable may have 128 KiB.
  std::string text;
  for (const Question& question : questions) {
    record::Slot slot = 0;
    while (slot < record::kHeap && pool_name(slot) != question.pool) ++slot;
    text += fmt::format("{:d} {:d} {} {} {} {}\n", question.is_about_worker(),
                        slot == record::kHeap, slot, question.when.samples, question.when.level,
                        fmt::join(question.digests | std::views::take(kMostDigests), " "));
  }
  return text;
}

}  // namespace peakgate
