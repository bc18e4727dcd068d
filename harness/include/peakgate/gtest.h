// GoogleTest assertions on the memory that a block of code takes. Link peakgate::probe ahead of
// LibTorch; without it they fail.
//
//   EXPECT_PEAK_AT_MOST("cpu", 64_MiB, model.forward(batch));
//   EXPECT_RETAINS_NOTHING("cuda:0", { auto outputs = evaluate(model); });
//   ASSERT_NO_GROWTH("heap", 20, trainer.step()) << "with logging on";
//
// A pool is "cpu", "heap", "sim:0" or "cuda:N". They count every thread, and they nest.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "peakgate/watch.h"

/// The pool never stands more than `bytes` above its level at the block's start.
#define EXPECT_PEAK_AT_MOST(pool, bytes, ...) \
  PEAKGATE_CHECK(EXPECT_PRED_FORMAT1, kPeak, pool, bytes, #__VA_ARGS__, __VA_ARGS__)
#define ASSERT_PEAK_AT_MOST(pool, bytes, ...) \
  PEAKGATE_CHECK(ASSERT_PRED_FORMAT1, kPeak, pool, bytes, #__VA_ARGS__, __VA_ARGS__)

/// All that is allocated in the pool during the block is freed by its end.
#define EXPECT_RETAINS_NOTHING(pool, ...) \
  PEAKGATE_CHECK(EXPECT_PRED_FORMAT1, kRetained, pool, 0, #__VA_ARGS__, __VA_ARGS__)
#define ASSERT_RETAINS_NOTHING(pool, ...) \
  PEAKGATE_CHECK(ASSERT_PRED_FORMAT1, kRetained, pool, 0, #__VA_ARGS__, __VA_ARGS__)

/// Runs the block `repetitions` times. The first half is warm-up, and nothing piles up after it.
#define EXPECT_NO_GROWTH(pool, repetitions, ...) \
  PEAKGATE_CHECK(EXPECT_PRED_FORMAT1, kGrowth, pool, repetitions, #__VA_ARGS__, __VA_ARGS__)
#define ASSERT_NO_GROWTH(pool, repetitions, ...) \
  PEAKGATE_CHECK(ASSERT_PRED_FORMAT1, kGrowth, pool, repetitions, #__VA_ARGS__, __VA_ARGS__)

namespace peakgate {
namespace literals {

constexpr std::int64_t operator""_KiB(unsigned long long count) {
  return static_cast<std::int64_t>(count << 10);
}
constexpr std::int64_t operator""_MiB(unsigned long long count) {
  return static_cast<std::int64_t>(count << 20);
}
constexpr std::int64_t operator""_GiB(unsigned long long count) {
  return static_cast<std::int64_t>(count << 30);
}

}  // namespace literals

namespace detail {

/// One assertion, as a loop: a turn for each run of the block, and then one for the verdict. So the
/// block is the test's own code, where an ASSERT ends the test and a site has the test's name.
class MemoryCheck {
 public:
  struct Source {
    const char* file;
    int line;
    const char* block;
  };

  /// `amount` is the limit, or the number of repetitions.
  MemoryCheck(Figure figure, std::string_view pool, std::int64_t amount, Source source)
      : figure_(figure),
        pool_(copy_of(pool)),
        amount_(amount),
        runs_(figure == Figure::kGrowth && amount > 1 ? amount : 1),
        source_(source),
        watch_(pool_.data(), runs_, /*with_sites=*/true) {}

  ~MemoryCheck() {
    if (turn_ > runs_ || std::uncaught_exceptions() > exceptions_ ||
        ::testing::Test::HasFatalFailure() || ::testing::Test::IsSkipped()) {
      return;
    }
    ADD_FAILURE_AT(source_.file, source_.line)
        << block_text() << " was left before its end, so its memory was not judged";
  }
  MemoryCheck(const MemoryCheck&) = delete;
  MemoryCheck& operator=(const MemoryCheck&) = delete;

  bool next_turn() {
    if (turn_ > 0 && turn_ <= runs_) watch_.end_repetition();
    return turn_++ <= runs_;
  }

  [[nodiscard]] bool is_measuring() const { return turn_ <= runs_; }

  /// A predicate-formatter.
  static ::testing::AssertionResult judge(const char* /*name*/, MemoryCheck& check) {
    return check.verdict();
  }

 private:
  using Name = std::array<char, 64>;

  static Name copy_of(std::string_view pool) {
    Name name{};
    pool.copy(name.data(), name.size() - 1);
    return name;
  }

  [[nodiscard]] std::string block_text() const {
    constexpr std::size_t kLongest = 80;
    return std::string_view(source_.block).size() <= kLongest ? source_.block : "the block";
  }

  [[nodiscard]] const char* bad_argument() const {
    if (figure_ == Figure::kGrowth && amount_ < 2) return "growth needs at least 2 repetitions";
    return amount_ < 0 ? "the limit is negative" : nullptr;
  }

  ::testing::AssertionResult verdict() {
    const char* problem = watch_.stop();
    if (problem == nullptr) problem = bad_argument();
    if (problem != nullptr) {
      return ::testing::AssertionFailure()
             << block_text() << " could not be judged in " << pool_.data() << ": " << problem;
    }
    const char* fault =
        watch_.fault(pool_.data(), figure_, figure_ == Figure::kGrowth ? -1 : amount_);
    if (fault[0] == '\0') return ::testing::AssertionSuccess();
    std::string message = block_text() + " " + fault + "\n" + watch_.sites(pool_.data(), figure_);
    message.pop_back();
    return ::testing::AssertionFailure() << message;
  }

  Figure figure_;
  Name pool_;
  std::int64_t amount_;
  std::int64_t runs_;
  std::int64_t turn_ = 0;
  int exceptions_ = std::uncaught_exceptions();
  Source source_;
  Watch watch_;
};

}  // namespace detail
}  // namespace peakgate

// Each gets a name of its own, so that nested ones do not shadow.
#define PEAKGATE_CHECK(...) PEAKGATE_CHECK_NUMBERED(__COUNTER__, __VA_ARGS__)
#define PEAKGATE_CHECK_NUMBERED(number, ...) PEAKGATE_CHECK_AS(number, __VA_ARGS__)
// The switch keeps a compiler from warning of an ambiguous `else`, as in GoogleTest's own macros.
#define PEAKGATE_CHECK_AS(number, assertion, figure, pool, amount, text, ...)               \
  switch (0)                                                                                \
  case 0:                                                                                   \
  default:                                                                                  \
    for (::peakgate::detail::MemoryCheck peakgate_check_##number(                           \
             ::peakgate::detail::Figure::figure, (pool), static_cast<std::int64_t>(amount), \
             {__FILE__, __LINE__, text});                                                   \
         peakgate_check_##number.next_turn();)                                              \
      if (peakgate_check_##number.is_measuring()) do {                                      \
          __VA_ARGS__;                                                                      \
        } while (false);                                                                    \
      else                                                                                  \
        assertion(::peakgate::detail::MemoryCheck::judge, peakgate_check_##number)
