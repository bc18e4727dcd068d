#include "runner/user_code.h"

#include <gtest/gtest.h>

#include <vector>

namespace peakgate {
namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization)
const Frame kAllocator{.function = "c10::alloc_cpu", .module = "/env/lib/libc10.so"};
const Frame kKernel{.function = "at::native::empty_cpu", .module = "/env/lib/libtorch_cpu.so"};
const Frame kLinear{"/env/lib/python3.12/site-packages/torch/nn/modules/linear.py", 9, "forward"};
const Frame kThreading{"/env/lib/python3.12/threading.py", 7, "run"};
// NOLINTEND(bugprone-throwing-static-initialization)

std::string chosen_in(const std::vector<Frame>& stack) { return users_frame(stack).function; }

TEST(UserCodeTest, TheSiteIsTheInnermostFrameOutsideLibraries) {
  EXPECT_EQ(chosen_in({kAllocator,
                       kLinear,
                       {"/tmp/torchinductor_me/ab/c.py", 3, "call"},
                       {"<string>", 2, "__init__"},
                       {"/job/model.py", 4, "encode"},
                       {"/job/train.py", 5, "main"}}),
            "encode");
}

TEST(UserCodeTest, AnInstalledProgramIsTheUsersWhenNothingElseIs) {
  EXPECT_EQ(chosen_in({kLinear,
                       {"/env/lib/python3.12/site-packages/app/fit.py", 4, "fit"},
                       kThreading,
                       {"/env/bin/app", 8, "<module>"}}),
            "fit");
}

TEST(UserCodeTest, InlinedLibraryCodeIsNotTheUsers) {
  EXPECT_EQ(chosen_in({kKernel,
                       {"/opt/libtorch/include/ATen/ops/randn.h", 3, "at::randn", "/job/train"},
                       {"/usr/include/c++/12/bits/vector.tcc", 3, "operator()", "/job/train"},
                       {"/job/train.cpp", 6, "step", "/job/train"}}),
            "step");
}

TEST(UserCodeTest, StrippedCodeGivesItsSymbol) {
  EXPECT_EQ(chosen_in({kAllocator, kKernel, {.function = "main", .module = "/job/train"}}), "main");
  EXPECT_EQ(chosen_in({kAllocator, kKernel}), kKernel.function);
}

}  // namespace
}  // namespace peakgate
