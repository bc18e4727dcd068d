#include "analysis/process_report.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>
#include <ranges>

#include "analysis/detect/climb.h"
#include "analysis/test_traces.h"

namespace peakgate::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

/// Each as "SHAPE PHASE BYTES BYTES_PER_STEP".
std::vector<std::string> findings_of(const Loop& loop) {
  std::vector<std::string> lines;
  for (const Finding& finding : find_shapes(loop.trace()).findings) {
    lines.push_back(std::string(name_of(finding.shape)) + " " + finding.phase + " " +
                    std::to_string(finding.bytes) + " " +
                    std::to_string(std::llround(finding.bytes_per_step)));
  }
  return lines;
}

std::vector<Shape> growth_of(const Loop& loop) {
  std::vector<Shape> shapes;
  for (const Finding& finding : find_shapes(loop.trace()).growth) shapes.push_back(finding.shape);
  return shapes;
}

Loop::Hook keeps_when(const std::function<bool(int)>& condition, Bytes bytes, int count = 1) {
  return [=](Memory& memory, int call) {
    if (condition(call)) memory.keep("kept", bytes, count);
  };
}

TEST(Shapes, AHealthyLoopHasNone) { EXPECT_THAT(findings_of({}), IsEmpty()); }

TEST(Shapes, OneSmallTensorAStepIsALeakOfExactlyThatSize) {
  EXPECT_THAT(findings_of({.train_step = keeps(4)}), ElementsAre("leak train 480 4"));
  EXPECT_THAT(findings_of({.epochs = 1, .steps = 5, .train_step = keeps(4)}),
              ElementsAre("leak train 20 4"));
}

TEST(Shapes, ALeakIsNamedByThePhaseThatMakesIt) {
  EXPECT_THAT(findings_of({.validation_step = keeps(100)}),
              ElementsAre("leak validation 4000 100"));
  for (const int epochs : {3, 4, 10}) {
    const Shapes shapes = find_shapes(Loop{.epochs = epochs, .epoch_end = keeps(3000)}.trace());
    ASSERT_EQ(shapes.findings.size(), 1);
    EXPECT_EQ(shapes.findings[0].shape, Shape::kLeak);
    EXPECT_EQ(shapes.findings[0].phase, "epoch_end");
    EXPECT_EQ(shapes.findings[0].bytes_per_step, 100);
  }
}

TEST(Shapes, ALeakMayBeSparseOrBeginLate) {
  EXPECT_THAT(
      findings_of({.train_step = keeps_when([](int step) { return step % 10 == 3; }, 1000)}),
      ElementsAre("leak train 12000 100"));
  EXPECT_THAT(findings_of({.train_step = keeps_when([](int step) { return step >= 100; }, 8)}),
              ElementsAre("leak train 160 8"));
}

TEST(Shapes, WithNoEpochsOnlyARepeatedReleaseMakesAnAccumulation) {
  const auto shape_when_freed_every = [](int period) {
    const auto step = [=](Memory& memory, int call) {
      if (call % period == 0) memory.release("kept");
      memory.keep("kept", kMiB);
    };
    Trace trace =
        Loop{.epochs = 1, .steps = 120, .validation_steps = 0, .train_step = step}.trace();
    trace.sources.steps = "optimizer";
    const Finding finding = find_shapes(trace).findings.at(0);
    EXPECT_EQ(finding.bytes_per_step, kMiB);
    return finding.shape;
  };
  for (const int period : {30, 50, 60})
    EXPECT_EQ(shape_when_freed_every(period), Shape::kAccumulation);
  for (int period = 70; period <= 120; ++period) {
    EXPECT_EQ(shape_when_freed_every(period), Shape::kLeak) << period;
  }
}

TEST(Shapes, PagesThatUnevenStepsAccountForAreNoLeak) {
  const auto leaks_with = [](Bytes unevenness) {
    const auto step = [=](Memory& memory, int call) {
      memory.flash((4 * kMiB) + (call % 2 * unevenness));
    };
    Trace trace = Loop{.train_step = step}.trace();
    trace.pools["rss"] = Loop{.train_step = keeps(kMiB)}.trace().pools["cpu"];
    return std::ranges::count(find_shapes(trace).findings, Shape::kLeak, &Finding::shape);
  };
  EXPECT_EQ(leaks_with(0), 1);
  EXPECT_EQ(leaks_with(20 * kMiB), 1);
  EXPECT_EQ(leaks_with(40 * kMiB), 0);
}

TEST(Shapes, AWarmUpDoesNotHideThatAPileIsFreed) {
  const auto step = [](Memory& memory, int call) {
    if (call == 1) memory.keep("cache", 8, 40);
    memory.keep("kept", 8);
  };
  EXPECT_THAT(findings_of({.train_step = step, .epoch_end = releases()}),
              ::testing::Contains(::testing::MatchesRegex("accumulation train .* 8")));
}

TEST(Shapes, OnlyWhatTheCollectorAccountsForIsGarbage) {
  const auto growth_with = [](Bytes garbage) {
    Trace trace = Loop{.pool = "heap", .train_step = keeps(4000), .epoch_end = releases()}.trace();
    trace.is_python = true;
    trace.garbage.sure = garbage;
    return std::ranges::count(find_shapes(trace).growth, false, &Finding::is_garbage);
  };
  EXPECT_EQ(growth_with(480'000), 0);
  EXPECT_EQ(growth_with(0), 1);
  EXPECT_EQ(growth_with(120'000), 1);
}

std::vector<Bytes> slopes_of(const Trace& trace) {
  std::vector<Bytes> slopes;
  for (const Finding& one : find_shapes(trace).growth)
    slopes.push_back(std::llround(one.bytes_per_step));
  return slopes;
}

TEST(Shapes, ALateCollectionOfStartUpsGarbageLeavesALeakItsSlope) {
  Trace trace = Loop{.pool = "heap", .validation_steps = 0, .train_step = keeps(4000)}.trace();
  std::vector<Reading>& readings = trace.pools.at("heap");
  for (Reading& reading : std::span(readings).last(6)) {
    reading.end -= 2 * kMiB;
    reading.collected = 2 * kMiB;
  }
  EXPECT_THAT(slopes_of(trace), ElementsAre(4000));
}

TEST(Shapes, BatchesOfManyLengthsAddNothingToAKeptScalarsSlope) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Trace trace = Loop{.validation_steps = 0, .train_step = keeps(4)}.trace();
    std::mt19937 chance(seed);
    for (Reading& reading : trace.pools.at("cpu")) {
      const auto batch = static_cast<Bytes>(chance() % 60) * 6400;
      reading.end += batch;
      reading.peak += batch;
      reading.newborn = batch + 4;
    }
    EXPECT_THAT(slopes_of(trace), ElementsAre(4)) << seed;
  }
}

TEST(Shapes, AHeapsPileIsNoLargerThanWhatWasMeasured) {
  // It comes in a burst at the end of each epoch.
  const auto step = [](Memory& memory, int call) {
    memory.keep("kept", call % 30 < 24 ? 100 : 10'000);
  };
  const Trace trace = Loop{.pool = "heap", .train_step = step, .epoch_end = releases()}.trace();
  const Finding pile = find_shapes(trace).growth.at(0);
  EXPECT_EQ(pile.shape, Shape::kAccumulation);
  EXPECT_NEAR(static_cast<double>(pile.bytes), 62'400, pile.bytes_per_step);
}

TEST(Shapes, GraphsOfManySizesNeitherHideAHeapsLeakNorMakeOne) {
  const auto slopes_with = [](Bytes leak, unsigned seed) {
    Loop loop{.pool = "heap", .epochs = 3, .steps = 20, .validation_steps = 0};
    if (leak > 0) loop.train_step = keeps(leak);
    Trace trace = loop.trace();
    trace.is_python = true;
    std::mt19937 chance(seed);
    for (Reading& reading : trace.pools.at("heap")) {
      // A padded batch is as long as its longest row.
      std::int64_t length = 0;
      for (int row = 0; row < 8; ++row)
        length = std::max(length, static_cast<std::int64_t>(chance() % 60));
      reading.blocks += length * 36;
      reading.end += reading.newborn = length * 9000;
      reading.peak += reading.newborn;
    }
    return slopes_of(trace);
  };
  for (unsigned seed = 0; seed < 100; ++seed) {
    EXPECT_THAT(slopes_with(1500, seed), ElementsAre(1500)) << seed;
    EXPECT_THAT(slopes_with(0, seed), IsEmpty()) << seed;
  }
}

TEST(Shapes, AOneOffJumpDoesNotChangeALeaksSlope) {
  const auto step = [](Memory& memory, int call) {
    memory.keep("kept", 4);
    if (call == 100) memory.keep("state", kMiB, 8);
  };
  EXPECT_THAT(findings_of({.train_step = step}), ElementsAre("leak train 480 4"));
}

TEST(Shapes, ALongWaitDoesNotLetAJumpIntoTheSlope) {
  std::vector<Rise> rises;
  for (const std::int64_t step : std::views::iota(22, 61)) {
    if (step <= 27 || step >= 45) rises.push_back({.at = {.step = step}, .gap = 1, .bytes = 266});
    if (step == 44) rises.push_back({.at = {.step = step}, .gap = 17, .bytes = 20'000});
  }
  rises.back().bytes = 33'000;
  EXPECT_EQ(recent_slope(rises).bytes, 266);
}

TEST(Shapes, JitterInTheLastStepsDoesNotSetTheSlope) {
  const std::vector<Rise> rises{{.at = {.step = 2}, .gap = 1, .bytes = 1592},
                                {.at = {.step = 18}, .gap = 16, .bytes = 88},
                                {.at = {.step = 19}, .gap = 1, .bytes = 1024},
                                {.at = {.step = 20}, .gap = 1, .bytes = 2488}};
  EXPECT_EQ(recent_slope(rises).bytes, 200);
}

TEST(Shapes, AOneOffReleaseDoesNotHideALeakOrChangeItsSlope) {
  for (const int released : {3, 40, 80}) {
    for (const int blocks : {20, 600}) {
      const auto step = [=](Memory& memory, int call) {
        memory.keep("kept", 400);
        memory.replace("cache", 400, call < released ? blocks : 0);
      };
      const Shapes shapes = find_shapes(Loop{.pool = "heap", .train_step = step}.trace());
      const auto leak = std::ranges::find(shapes.growth, Shape::kLeak, &Finding::shape);
      ASSERT_NE(leak, shapes.growth.end()) << released << " " << blocks;
      EXPECT_EQ(leak->bytes_per_step, 400);
    }
  }
}

TEST(Shapes, AWindowThatIsStillOpenAtTheEndIsNotPartOfALeak) {
  const auto step = [](Memory& memory, int call) {
    memory.keep("kept", 4);
    memory.keep("window", 4096);
    if (call % 16 == 15) memory.release("window");
  };
  const Shapes shapes = find_shapes(Loop{.steps = 50, .train_step = step}.trace());
  const auto leak = std::ranges::find(shapes.growth, Shape::kLeak, &Finding::shape);
  ASSERT_NE(leak, shapes.growth.end());
  EXPECT_NEAR(leak->bytes_per_step, 4, 1);
}

TEST(Shapes, WhatOtherPhasesKeepIsNoPartOfAPileInValidation) {
  const auto step = [](Memory& memory, int call) {
    memory.replace("cache", 5000, call < 3 ? 350 : 0);
    if (call < 6 || call % 6 == 1) memory.keep("kept", 56);
    if (call % 6 == 0) memory.keep("kept", 56, 150);
  };
  const Loop loop{.pool = "heap",
                  .validation_steps = 6,
                  .validation_step = step,
                  .validation_end = releases(),
                  .epoch_end = [](Memory& memory, int /*call*/) { memory.keep("log", 64, 200); }};
  const auto is_pile = [](const Finding& one) { return one.shape == Shape::kAccumulation; };
  EXPECT_FALSE(std::ranges::any_of(find_shapes(loop.trace()).growth, is_pile));
}

TEST(Shapes, WhatALoaderTakesAsItStartsIsNoPartOfAPilesSlope) {
  // Blocks in the trainer, beside four workers that are new in each epoch.
  static constexpr std::array kBlocks{
      377, 418, 98,  127, 121, 110, 103, 113, -300, -291, -282, -237, -210, -219, -228, -237,
      277, 269, 296, 343, 335, 329, 323, 328, -41,  -50,  -41,  4,    13,   4,    -5,   4,
      432, 460, 487, 551, 544, 535, 529, 540, 178,  142,  151,  197,  188,  178,  187,  196,
      619, 648, 695, 724, 717, 710, 703, 713, 315,  324,  333,  342,  351,  360,  369,  378};
  const auto step = [](Memory& memory, int call) {
    memory.replace("in flight", 48, 300 + kBlocks.at(call));
  };
  const Loop loop{.pool = "heap", .steps = 16, .train_step = step};
  EXPECT_THAT(find_shapes(loop.trace()).growth, IsEmpty());
}

TEST(Shapes, AHeapBlockThatIsAppendedToIsGrowthInOneEpochOrMany) {
  const auto step = [](Memory& m, int call) { m.replace("text", 1000L * ((call % 30) + 1)); };
  EXPECT_THAT(growth_of({.pool = "heap", .epochs = 1, .train_step = step}),
              ElementsAre(Shape::kLeak));
  EXPECT_THAT(growth_of({.pool = "heap", .train_step = step}), ElementsAre(Shape::kAccumulation));
}

TEST(Shapes, HeapThatAnotherThreadFreesLateChangesNoShape) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto jitter = [&](Memory& m, int) {
      m.replace("late", 40, random() % 4 <= seed % 3 ? 50 : 0);
    };
    const auto step = [&](Memory& memory, int call) {
      jitter(memory, call);
      memory.keep("kept", 100, 6);
    };
    ASSERT_THAT(growth_of({.pool = "heap", .steps = 50, .train_step = jitter}), IsEmpty()) << seed;
    ASSERT_THAT(
        growth_of({.pool = "heap", .steps = 50, .train_step = step, .epoch_end = releases()}),
        ElementsAre(Shape::kAccumulation))
        << seed;
  }
}

TEST(Shapes, AnAccumulationShowsThroughACountThatFluctuates) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto step = [&](Memory& memory, int /*call*/) {
      memory.replace("some", 64, static_cast<int>(random() % 40));
      memory.keep("kept", 4);
    };
    ASSERT_THAT(growth_of({.steps = 100, .train_step = step, .epoch_end = releases()}),
                ElementsAre(Shape::kAccumulation))
        << seed;
  }
}

TEST(Shapes, ATensorThatIsConcatenatedOntoForEverIsALeak) {
  const auto step = [](Memory& memory, int call) { memory.replace("history", 64L * (call + 1)); };
  EXPECT_THAT(growth_of({.train_step = step}), ElementsAre(Shape::kLeak));
}

TEST(Shapes, AContainerThatDoublesIsALeakWhereverTheRunStops) {
  const auto step = [](Memory& memory, int call) {
    memory.replace("vector", 1024L * std::bit_ceil(static_cast<unsigned>(call + 1)));
  };
  for (const int steps : {65, 100, 128}) {
    const Loop loop{.pool = "heap", .epochs = 1, .steps = steps, .train_step = step};
    ASSERT_THAT(growth_of(loop), ElementsAre(Shape::kLeak));
    EXPECT_EQ(find_shapes(loop.trace()).growth[0].bytes_per_step, 1024);
  }
}

TEST(Shapes, WhatIsFreedAtTheEpochsEndIsAnAccumulation) {
  for (const int epochs : {1, 2, 4}) {
    EXPECT_THAT(findings_of({.epochs = epochs, .train_step = keeps(512), .epoch_end = releases()}),
                ElementsAre("accumulation train 15360 512"));
  }
}

TEST(Shapes, AReleaseAtTheNextEpochsStartMakesAnAccumulationToo) {
  const auto step = [](Memory& memory, int call) {
    if (call % 30 == 0) memory.release("kept");
    memory.keep("kept", 512);
  };
  EXPECT_THAT(findings_of({.train_step = step}), ElementsAre("accumulation train 15360 512"));
}

TEST(Shapes, ALeakShowsUnderAnAccumulation) {
  const auto step = [](Memory& memory, int /*call*/) {
    memory.keep("kept", 1000, 3);
    memory.keep("leaked", 400);
  };
  EXPECT_THAT(growth_of({.train_step = step, .epoch_end = releases()}),
              UnorderedElementsAre(Shape::kLeak, Shape::kAccumulation));
}

TEST(Shapes, BatchesThatGetLongerAreNoGrowth) {
  const auto sorted = [](Memory& memory, int call) {
    const Bytes rank = call % 30;
    memory.replace("batch", (10'000 * rank) + (rank * rank * 7919 % 9000) + 1);
  };
  const auto even = [](Memory& m, int call) { m.replace("batch", 10'000L * ((call % 30) + 1)); };
  EXPECT_THAT(growth_of({.train_step = even}), IsEmpty());
  const auto by_epoch = [](Memory& m, int call) {
    m.replace("batch", 10'000L * ((call / 30) + 1));
  };
  for (const char* pool : {"cpu", "heap"}) {
    EXPECT_THAT(growth_of({.pool = pool, .train_step = sorted}), IsEmpty());
    EXPECT_THAT(growth_of({.pool = pool, .epochs = 1, .train_step = sorted}), IsEmpty());
  }
  EXPECT_THAT(growth_of({.train_step = by_epoch}), IsEmpty());
}

TEST(Shapes, ABufferThatFillsAndLazyStateArePlateaus) {
  for (const int size : {10, 50, 100}) {
    const Loop loop{.train_step = keeps_when([=](int step) { return step < size; }, 1000)};
    EXPECT_THAT(growth_of(loop), IsEmpty());
    EXPECT_EQ(find_shapes(loop.trace()).findings.at(0).shape, Shape::kPlateau);
  }
  for (const int unfrozen : {60, 119}) {
    const auto when = [=](int step) { return step == 1 || step == unfrozen; };
    EXPECT_THAT(growth_of({.train_step = keeps_when(when, 1000, unfrozen)}), IsEmpty());
  }
}

TEST(Shapes, WorkspacesThatEachLibraryTakesOnceAreNoLeak) {
  // cuBLAS and cuDNN take one for each thread and stream that first needs it.
  const Loop loop{.pool = "cuda:0",
                  .train_step = keeps_when([](int step) { return step < 3; }, 32 * kMiB),
                  .validation_step = keeps_when([](int step) { return step < 2; }, 32 * kMiB)};
  EXPECT_THAT(growth_of(loop), IsEmpty());
}

TEST(Shapes, ACountThatOnlyFluctuatesIsNoGrowth) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const unsigned most = 2 + (seed % 20);
    const auto step = [&](Memory& m, int) {
      m.replace("some", 4096, static_cast<int>(random() % most));
    };
    ASSERT_THAT(growth_of({.train_step = step, .validation_step = step}), IsEmpty()) << seed;
  }
}

TEST(Shapes, ALeakShowsThroughACountThatFluctuates) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto step = [&](Memory& memory, int /*call*/) {
      memory.replace("some", 4, static_cast<int>(random() % (2 + (seed % 10))));
      memory.keep("kept", 4);
    };
    ASSERT_THAT(growth_of({.train_step = step}), ElementsAre(Shape::kLeak)) << seed;
  }
}

TEST(Shapes, ValidationOutputsHeldThroughTrainingAreACarryOver) {
  const Loop loop{.validation_begin = releases(), .validation_step = keeps(kMiB)};
  EXPECT_THAT(findings_of(loop), ElementsAre("carry_over validation 10485760 0"));
  EXPECT_EQ(find_shapes(loop.trace()).findings[0].held_through, "train");
}

TEST(Shapes, ValidationOutputsFreedInTimeAreASpikeThatIsStillGated) {
  const Loop loop{.validation_step = keeps(kMiB), .validation_end = releases()};
  EXPECT_THAT(findings_of(loop), ElementsAre("spike validation 9437184 0"));
  EXPECT_THAT(growth_of(loop), ElementsAre(Shape::kAccumulation));
}

TEST(Shapes, ALeakInTrainingIsNotBlamedOnValidationsFreedOutputs) {
  const Loop loop{.train_step = [](Memory& memory, int /*call*/) { memory.keep("leaked", 4); },
                  .validation_step = keeps(kMiB),
                  .validation_end = releases()};
  EXPECT_THAT(findings_of(loop), ElementsAre("leak train 480 4", ::testing::StartsWith("spike")));
}

TEST(Shapes, ASpikeIsFarAboveAStep) {
  EXPECT_THAT(findings_of({.epoch_end = flashes(20 * kMiB)}),
              ElementsAre("spike epoch_end 16777216 0"));
  EXPECT_THAT(findings_of({.epoch_end = flashes(5 * kMiB)}), IsEmpty());
}

TEST(Shapes, ASlowClimbIsNeverCalledAPlateau) {
  EXPECT_THAT(findings_of({.pool = "rss", .steps = 100, .train_step = keeps(100'000)}), IsEmpty());
}

}  // namespace
}  // namespace peakgate::test
