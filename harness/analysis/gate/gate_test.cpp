#include "analysis/gate/gate.h"

#include <gmock/gmock.h>

#include "analysis/gate/collected_run.h"
#include "analysis/result.h"
#include "analysis/test_traces.h"

namespace peakgate::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

Baseline record(const std::vector<Loop>& loops) {
  std::vector<std::vector<Profile>> runs;
  runs.reserve(loops.size());
  for (const Loop& loop : loops) runs.push_back({analyse(loop.trace()).profile});
  return {.processes = merge_runs(runs)};
}

Judgement judged(const std::vector<ProcessReport>& processes, const Baseline& baseline) {
  return judge(Evidence{.processes = processes}, baseline, {});
}

Judgement gate(const Loop& before, const Loop& now) {
  return judged({analyse(now.trace())}, record({before}));
}

TEST(Gate, ATensorPeakGetsOnePercentToTheByte) {
  constexpr Bytes kPeak = 8 * kMiB;
  const Bytes at_limit = (4 * kMiB) + (kPeak / 100);
  EXPECT_EQ(gate({}, {.train_step = flashes(at_limit)}).verdict, Verdict::kPass);

  const Judgement over = gate({}, {.train_step = flashes(at_limit + 1)});
  ASSERT_EQ(over.verdict, Verdict::kRegression);
  ASSERT_EQ(over.regressions.size(),
            4);  // One for each epoch, and none again for the epoch itself.
  const Comparison& first = over.regressions[0];
  EXPECT_EQ(first.phase, "train");
  EXPECT_EQ(first.measure, Measure::kPeak);
  EXPECT_EQ(first.baseline, kPeak);
  EXPECT_EQ(first.allowed, kPeak + (kPeak / 100));
  EXPECT_EQ(first.measured, first.allowed + 1);
}

TEST(Gate, APhaseFailsEvenUnderItsEpochsPeak) {
  const Judgement judgement = gate({}, {.epoch_end = flashes(kMiB)});
  ASSERT_EQ(judgement.verdict, Verdict::kRegression);
  EXPECT_EQ(judgement.regressions[0].phase, "epoch_end");
}

TEST(Gate, NewGrowthFailsInsideTheTolerance) {
  const Judgement judgement = gate({}, {.train_step = keeps(4)});
  ASSERT_EQ(judgement.regressions.size(), 1);
  EXPECT_EQ(judgement.regressions[0].measure, Measure::kGrowth);
  EXPECT_EQ(judgement.regressions[0].shape, Shape::kLeak);
  EXPECT_EQ(judgement.regressions[0].measured, 4);
}

TEST(Gate, ABaselineAcceptsItsOwnGrowthButNotOneTensorMore) {
  const Loop accepted{.train_step = keeps(kMiB), .epoch_end = releases()};
  EXPECT_EQ(gate(accepted, accepted).verdict, Verdict::kPass);
  Loop more = accepted;
  more.train_step = [](Memory& memory, int /*call*/) {
    memory.keep("kept", kMiB);
    memory.keep("kept", 4);
  };
  EXPECT_EQ(gate(accepted, more).verdict, Verdict::kRegression);
}

/// Three epochs, of which the first ends by filling a cache. Each end keeps `kept` more.
ProcessReport three_epochs_in_python(bool warms_up, Bytes kept, Bytes leak = 0) {
  const auto step = [=](Memory& memory, int call) {
    if (warms_up && call == 1) memory.keep("warm", 100, 130);
    if (leak > 0) memory.keep("leak", leak);
  };
  const auto end = [=](Memory& memory, int call) {
    if (call == 0) memory.keep("cache", 200, 500);
    memory.keep("kept", kept / 100, 100);
  };
  Trace trace =
      Loop{.pool = "heap", .epochs = 3, .steps = 10, .train_step = step, .epoch_end = end}.trace();
  trace.is_python = true;
  return analyse(trace);
}

TEST(Gate, WhatTheFirstOfThreeEpochsKeepsOnceIsNoSlope) {
  const Baseline baseline{.processes =
                              merge_runs({{three_epochs_in_python(false, 15'000).profile}})};
  // The rise in the second step is the third that makes a leak of the two gains.
  const ProcessReport same = three_epochs_in_python(true, 15'000);
  ASSERT_EQ(same.shapes.growth.size(), 1);
  EXPECT_EQ(same.shapes.growth[0].bytes_per_step, 1500);
  const Judgement judgement = judged({same}, baseline);
  EXPECT_EQ(judgement.verdict, Verdict::kPass);
  EXPECT_THAT(judgement.warnings, IsEmpty());
  EXPECT_EQ(judged({three_epochs_in_python(true, 30'000)}, baseline).verdict, Verdict::kRegression);
  // What is accepted between the steps is no allowance for the steps themselves.
  EXPECT_EQ(judged({three_epochs_in_python(true, 15'000, 1024)}, baseline).verdict,
            Verdict::kRegression);
}

TEST(Gate, AnUpdateCollectsWhereGarbageMayHideASlope) {
  Trace trace =
      Loop{.pool = "heap", .epochs = 1, .validation_steps = 2, .validation_step = keeps(1500)}
          .trace();
  trace.is_python = true;
  ASSERT_THAT(analyse(trace).shapes.growth, IsEmpty());
  EXPECT_FALSE(may_misjudge_garbage({analyse(trace)}));
  trace.garbage = {.sure = 50'000, .possible = 50'000};
  EXPECT_TRUE(may_misjudge_garbage({analyse(trace)}));
  trace.garbage.sure = 0;
  EXPECT_TRUE(may_misjudge_garbage({analyse(trace)}));
}

TEST(Gate, ABaselineThatDidNotCollectKeepsSlowDriftAndNoSteepGarbage) {
  const auto accepted = [](Bytes slope) {
    Trace trace = Loop{.pool = "heap", .epochs = 1, .validation_step = keeps(slope)}.trace();
    trace.is_python = true;
    trace.garbage = {.sure = 100 * kMiB, .possible = 100 * kMiB};
    return analyse(trace)
        .profile.growth_like({.pool = "heap", .phase = "validation", .shape = Shape::kLeak})
        .bytes_per_step;
  };
  EXPECT_EQ(accepted(1500), 1500);
  EXPECT_EQ(accepted(4000), 0);
}

TEST(Gate, HeapGrowthFailsFrom256BytesAboveTheBaselinesSlope) {
  for (const Bytes slope : {0, 100, 1000}) {
    const Loop before{.pool = "heap", .train_step = keeps(slope)};
    EXPECT_EQ(gate(before, {.pool = "heap", .train_step = keeps(slope + 128)}).verdict,
              Verdict::kPass);
    EXPECT_EQ(gate(before, {.pool = "heap", .train_step = keeps(slope + 256)}).verdict,
              Verdict::kRegression);
  }
}

TEST(Gate, OneReleaseDoesNotHideASmallHeapLeak) {
  for (int release_at = 1; release_at < 120; ++release_at) {
    const Loop leaking{.pool = "heap",
                       .setup = [](Memory& memory, int /*call*/) { memory.keep("table", 1544); },
                       .train_step =
                           [=](Memory& memory, int step) {
                             memory.keep("leak", 256);
                             if (step == release_at) memory.replace("table", 8);
                           }};
    EXPECT_EQ(gate({.pool = "heap"}, leaking).verdict, Verdict::kRegression) << release_at;
  }
}

TEST(Gate, SetUpFailsFrom32MiBOfHeapAndFromOnePercentOfTensors) {
  EXPECT_EQ(gate({.pool = "heap"}, {.pool = "heap", .setup = keeps((32 * kMiB) - 1)}).verdict,
            Verdict::kPass);
  const Judgement in_heap = gate({.pool = "heap"}, {.pool = "heap", .setup = keeps(32 * kMiB)});
  ASSERT_EQ(in_heap.regressions.size(), 1);
  EXPECT_EQ(in_heap.regressions[0].phase, "setup");
  EXPECT_EQ(in_heap.regressions[0].baseline, 2 * kMiB);
  EXPECT_EQ(in_heap.regressions[0].rise(), 32 * kMiB);
  const Judgement judgement = gate({}, {.setup = flashes(kMiB)});
  ASSERT_EQ(judgement.regressions.size(), 1);
  EXPECT_EQ(judgement.regressions[0].phase, "setup");
}

TEST(Gate, ARegressionCarriesTheShapeBehindIt) {
  const Loop fixed{.validation_step = keeps(kMiB), .validation_end = releases()};
  const Loop reported{.validation_begin = releases(), .validation_step = keeps(kMiB)};
  EXPECT_EQ(gate(fixed, reported).regressions.at(0).shape, Shape::kCarryOver);
  EXPECT_EQ(gate({}, fixed).regressions.at(0).shape, Shape::kSpike);
  EXPECT_EQ(gate({}, {.train_step = keeps(kMiB)}).regressions.at(0).shape, Shape::kLeak);
}

TEST(Gate, CausesComeBeforeLargerSymptoms) {
  Trace before = Loop{}.trace();
  before.pools["rss"] = Loop{.pool = "rss"}.trace().pools["rss"];
  Trace now = Loop{.train_step = keeps(4)}.trace();
  now.pools["rss"] = Loop{.pool = "rss", .train_step = keeps(kMiB)}.trace().pools["rss"];
  const Judgement judgement = judged({analyse(now)}, {.processes = {analyse(before).profile}});
  EXPECT_EQ(judgement.regressions.front().pool, "cpu");
  EXPECT_EQ(judgement.regressions.back().pool, "rss");
}

TEST(Gate, ResidentMemoryMayStayAtAnEarlierPeakButNotPassIt) {
  const auto with_rss = [](const Loop::Hook& epoch_end) {
    Loop loop{.validation_end = flashes(100 * kMiB)};
    Trace trace = loop.trace();
    loop.epoch_end = epoch_end;
    trace.pools["rss"] = loop.trace().pools["cpu"];
    return analyse(trace);
  };
  const Baseline baseline{.processes = {with_rss({}).profile}};
  EXPECT_EQ(judged({with_rss(flashes(100 * kMiB))}, baseline).verdict, Verdict::kPass);
  EXPECT_EQ(judged({with_rss(flashes(130 * kMiB))}, baseline).verdict, Verdict::kRegression);
}

TEST(Gate, PagesThatMallocKeepsExcuseLittleAboveTheHighestPeak) {
  const auto with_rss = [](Bytes more) {
    Trace trace = Loop{.train_step = flashes(200 * kMiB)}.trace();
    trace.pools["rss"] = Loop{.train_step = flashes((200 * kMiB) + more)}.trace().pools["cpu"];
    return analyse(trace);
  };
  const Baseline baseline{.processes = {with_rss(0).profile}};
  EXPECT_EQ(judged({with_rss(100 * kMiB)}, baseline).verdict, Verdict::kPass);
  EXPECT_EQ(judged({with_rss(150 * kMiB)}, baseline).verdict, Verdict::kRegression);
}

TEST(Gate, LargerStepsOfManySizesAreNotTakenForAnotherOrder) {
  const auto uneven = [](Bytes more, int first) {
    const auto size_of = [=](int call) { return (10 * kMiB * ((call + first) * 7 % 11)) + more; };
    Trace trace = Loop{.train_step = [&](Memory& m, int call) { m.flash(size_of(call)); }}.trace();
    int call = 0;
    for (Interval& interval : trace.intervals) {
      if (interval.at_step_end && interval.phase == "train") interval.tensor_work = size_of(call++);
    }
    return analyse(trace);
  };
  const Baseline baseline{.processes = {uneven(0, 0).profile}};
  EXPECT_EQ(judged({uneven(5 * kMiB, 3)}, baseline).verdict, Verdict::kPass);
  EXPECT_EQ(judged({uneven(5 * kMiB, 0)}, baseline).verdict, Verdict::kRegression);
}

TEST(Gate, AHelperThatTheBaselineLacksAnswersForItsOwnMemoryAndNotItsImports) {
  const auto with_helper = [](const char* phase) {
    ProcessReport helper{.profile = {.role = "helper:launcher", .whole = Epochs(1)}};
    helper.profile.whole[0].phase(phase).pools["heap"].peak = Figure::of(130 * kMiB);
    return judged({analyse(Loop{}.trace()), helper}, record({{}})).verdict;
  };
  EXPECT_EQ(with_helper(kImportsPhase), Verdict::kPass);
  EXPECT_EQ(with_helper(kWholeRunPhase), Verdict::kRegression);
}

TEST(Gate, AnImprovementPassesAndIsReported) {
  const Judgement judgement = gate({.epoch_end = flashes(20 * kMiB)}, {});
  EXPECT_EQ(judgement.verdict, Verdict::kPass);
  ASSERT_EQ(judgement.improvements.size(), 1);
  EXPECT_EQ(judgement.improvements[0].baseline - judgement.improvements[0].measured, 20 * kMiB);
}

TEST(Gate, ARunOfAnotherLengthIsJudgedOnWhatItHas) {
  for (Loop loop : std::vector<Loop>{{.epochs = 1}, {.steps = 12}, {.epochs = 2, .steps = 90}}) {
    EXPECT_EQ(gate({}, loop).verdict, Verdict::kPass);
    loop.train_step = keeps(4);
    EXPECT_EQ(gate({}, loop).verdict, Verdict::kRegression);
  }
}

TEST(Gate, ARegressionOutranksWhatIsMissing) {
  const Judgement judgement = gate({}, {.validation_steps = 0, .train_step = flashes(8 * kMiB)});
  EXPECT_EQ(judgement.verdict, Verdict::kRegression);
  EXPECT_THAT(judgement.reason.text, HasSubstr("no phase 'validation'"));
  EXPECT_EQ(gate({}, {.epochs = 1, .steps = 2, .train_step = flashes(8 * kMiB)}).verdict,
            Verdict::kRegression);
}

TEST(Gate, AnAcceptedLeakHidesNoneThatComesOnceAnEpoch) {
  const Loop accepted{.train_step = keeps(4)};
  EXPECT_EQ(gate(accepted, {.train_step = keeps(4), .epoch_end = keeps(1000)}).verdict,
            Verdict::kRegression);
}

TEST(Gate, ARunThatCoversLessThanItsBaselineIsUnjudged) {
  for (const auto& [loop, reason] :
       std::vector<std::pair<Loop, const char*>>{{{.epochs = 1, .steps = 9}, "hardly trained"},
                                                 {{.validation_steps = 0}, "no phase 'validation'"},
                                                 {{.pool = "heap"}, "pool cpu"}}) {
    const Judgement judgement = gate({}, loop);
    EXPECT_EQ(judgement.verdict, Verdict::kUnjudged);
    EXPECT_THAT(judgement.reason.text, HasSubstr(reason));
    EXPECT_THAT(judgement.improvements, IsEmpty());
  }
  EXPECT_EQ(judged({}, record({{}})).verdict, Verdict::kUnjudged);
}

Judgement with_further_pool(const std::string& pool, const Loop& loop) {
  Trace now = Loop{}.trace();
  now.pools[pool] = loop.trace().pools["cpu"];
  return judged({analyse(now)}, record({{}}));
}

TEST(Gate, APoolThatTheBaselineLacksIsANoteButItsGrowthFails) {
  const Judgement steady = with_further_pool("heap", {});
  EXPECT_EQ(steady.verdict, Verdict::kPass);
  ASSERT_EQ(steady.notes.size(), 1);
  EXPECT_THAT(steady.notes[0].text, HasSubstr("no pool heap"));
  EXPECT_EQ(with_further_pool("heap", {.train_step = keeps(4096)}).verdict, Verdict::kRegression);
}

TEST(Gate, TensorsOnADeviceThatTheBaselineDidNotUseAreARise) {
  const Comparison first = with_further_pool("cuda:1", {}).regressions.at(0);
  EXPECT_EQ(first.pool, "cuda:1");
  EXPECT_EQ(first.baseline, 0);
}

TEST(Gate, ExtraEpochsAreHeldToTheLast) {
  EXPECT_EQ(gate({}, {.epochs = 6}).verdict, Verdict::kPass);
  const auto late = [](Memory& memory, int epoch) { memory.flash(epoch == 5 ? 20 * kMiB : 0); };
  EXPECT_EQ(gate({}, {.epochs = 6, .epoch_end = late}).regressions.at(0).epoch, 5);
}

TEST(Baseline, HoldsTheHighestRunAndTheSpread) {
  const Baseline baseline = record({{.epoch_end = flashes(100)}, {.epoch_end = flashes(300)}});
  const Profile& profile = baseline.processes.at(0);
  const Levels& levels = profile.epochs[0].find_phase("epoch_end")->pools.at("cpu");
  EXPECT_EQ(levels.peak.bytes, (4 * kMiB) + 300);
  EXPECT_EQ(levels.peak.spread, 200);
  EXPECT_EQ(levels.end.spread, 0);
  EXPECT_EQ(profile.epochs[0].find_phase("train")->pools.at("cpu").peak.spread, 0);
}

TEST(Baseline, ASpreadIsBoundedAndGoesWhenNewRunsDoNotBearItOut) {
  const Loop high{.epoch_end = flashes(252 * kMiB)};
  const auto spread_in = [](const Baseline& baseline) {
    return baseline.processes[0].epochs[0].find_phase("epoch_end")->pools.at("cpu").peak.spread;
  };
  const Baseline old = record({high, {}});
  EXPECT_EQ(spread_in(old), 64 * kMiB);
  Baseline fresh = record({high, high});
  keep_old_where_only_noise_differs(fresh, old, {});
  EXPECT_EQ(spread_in(fresh), 0);
}

TEST(Baseline, KeepsItsOldFiguresOnlyForNoise) {
  const auto is_unchanged = [](const char* pool, Bytes more) {
    const Baseline old = record({{.pool = pool}});
    Baseline fresh = record({{.pool = pool, .epoch_end = flashes(more)}});
    keep_old_where_only_noise_differs(fresh, old, {});
    return fresh == old;
  };
  EXPECT_TRUE(is_unchanged("heap", 20'000));
  EXPECT_FALSE(is_unchanged("heap", 100'000));
  EXPECT_FALSE(is_unchanged("cpu", 1));
}

TEST(Result, ARegressionOutranksUnjudgedAndACanaryMustFail) {
  const auto exit_code = [](const std::vector<std::pair<Verdict, bool>>& runs) {
    Result result{.verb = Verb::kCheck};
    for (const auto& [verdict, canary] : runs) {
      result.runs.push_back({.canary = canary, .judgement = {.verdict = verdict}});
    }
    return result.exit_code();
  };
  using enum Verdict;
  EXPECT_EQ(exit_code({{kPass, false}, {kRegression, true}}), 0);
  EXPECT_EQ(exit_code({{kUnjudged, false}, {kRegression, false}}), 1);
  EXPECT_EQ(exit_code({{kPass, false}, {kPass, true}}), 3);
  EXPECT_EQ(exit_code({{kPass, false}, {kUnjudged, true}}), 3);
  EXPECT_EQ(exit_code({}), 3);
}

}  // namespace
}  // namespace peakgate::test
