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
#include <cstdio>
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

inline std::string size_text(std::int64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  constexpr std::array<const char*, 4> kUnits{"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  std::array<char, 32> text{};
  const int decimals = (value < 10 ? 1 : 0) + (value < 100 ? 1 : 0);
  std::snprintf(text.data(), text.size(), "%.*f %s", decimals, value, kUnits[unit]);
  return text.data();
}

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
    const std::string fault = fault_in(watch_.together());
    if (fault.empty()) return ::testing::AssertionSuccess();
    std::string message = block_text() + fault + "\n" + watch_.sites(pool_.data(), figure_);
    message.pop_back();
    return ::testing::AssertionFailure() << message;
  }

  /// Allocates nothing if there is no fault, or an enclosing assertion would see it.
  [[nodiscard]] std::string fault_in(const peakgate_watch_figures_v1& figures) const {
    const auto in_pool = [&](const char* verb) {
      const bool is_simulated = std::string_view(pool_.data()) == "sim:0";
      return std::string(verb) + " in " + pool_.data() + (is_simulated ? " (simulated): " : ": ");
    };
    if (figure_ == Figure::kPeak && figures.peak > amount_) {
      return in_pool(" peaks") + size_text(figures.peak) + ", which is " +
             size_text(figures.peak - amount_) + " over the limit of " + size_text(amount_);
    }
    if (figure_ == Figure::kRetained && figures.retained_blocks > 0) {
      return in_pool(" retains memory") + size_text(figures.retained) + " in " +
             std::to_string(figures.retained_blocks) +
             (std::string_view(pool_.data()) == "heap" ? " block" : " tensor") +
             (figures.retained_blocks == 1 ? "" : "s");
    }
    if (figure_ == Figure::kGrowth && figures.growth > 0) {
      const std::int64_t judged = runs_ - (runs_ / 2);
      return in_pool(" grows") + size_text(figures.growth) + " in the last " +
             std::to_string(judged) + " of " + std::to_string(runs_) + " repetitions, " +
             size_text((figures.growth + judged - 1) / judged) + " each";
    }
    return {};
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
