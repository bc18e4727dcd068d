#include <gtest/gtest.h>

#include <string>

#include "probe/lead.h"
#include "probe/usual_work.h"

namespace peakgate::probe {
namespace {

/// Each letter is a member's turn; it becomes the number of iterations that it ends.
std::string iterations_in(std::string turns) {
  static const std::array<char, 128> members{};
  Lead lead;
  for (char& turn : turns) {
    turn = static_cast<char>('0' + lead.ended_iterations(&members[turn]));
  }
  return turns;
}

TEST(LeadTest, OneRoundOfSeveralMembersIsOneIteration) {
  EXPECT_EQ(iterations_in("ABCABCABC"), "100100100");
}

TEST(LeadTest, ALeaderThatRetiresIsReplacedAndNoIterationIsLost) {
  EXPECT_EQ(iterations_in("AABBB"), "11021");
  EXPECT_EQ(iterations_in("ABABCDCDCD"), "1010002010");
  EXPECT_EQ(iterations_in("AZAZBZBZ"), "10100101");
  EXPECT_EQ(iterations_in("ABCCC"), "10021");
}

/// The steps, by index, that are far above the usual.
std::vector<int> unusual_among(const std::vector<record::Amount>& steps) {
  UsualWork usual;
  std::vector<int> unusual;
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (usual.is_far_exceeded_by(steps[i])) unusual.push_back(i);
  }
  return unusual;
}

TEST(UsualWorkTest, ManyTensorsOrLargeOnesAreUnusualEveryTime) {
  std::vector<record::Amount> steps(30, {.bytes = 100, .blocks = 10});
  steps[10].bytes = steps[15].bytes = 301;
  steps[20].blocks = 31;
  steps[25] = {.bytes = 300, .blocks = 30};
  EXPECT_EQ(unusual_among(steps), (std::vector{10, 15, 20}));
}

TEST(UsualWorkTest, LargerStepsSoonBecomeTheUsual) {
  std::vector<record::Amount> steps(10, {.bytes = 100, .blocks = 10});
  steps.resize(30, {.bytes = 1000, .blocks = 10});
  EXPECT_EQ(unusual_among(steps), std::vector{10});
}

}  // namespace
}  // namespace peakgate::probe
