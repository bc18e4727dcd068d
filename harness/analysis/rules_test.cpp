// Each rule has its text, a run that it fires on, and a like one that it must not fire on.
#include <gmock/gmock.h>

#include "analysis/stages.h"
#include "analysis/test_traces.h"
#include "storage/recording_file.h"

namespace peakgate::test {
namespace {

using Traces = std::vector<Trace>;

struct Case {
  Traces run;
  Traces baseline;
};

/// tests/recordings/record.py has the command behind each.
Traces recorded(const std::string& name) {
  const std::string file = PEAKGATE_RECORDINGS "/" + name + ".json.gz";
  return read_recording(file).runs.at(0).measurement.processes;
}

Traces made(const Loop& loop) { return {loop.trace()}; }

Traces in_python(Loop loop) {
  loop.pool = "heap";
  Trace trace = loop.trace();
  trace.is_python = true;
  return {trace};
}

/// Resident memory that grows by 1 MiB a step, beside the loop's tensors.
Traces with_growing_pages(const Loop& loop) {
  Trace trace = loop.trace();
  trace.pools["rss"] = Loop{.train_step = keeps(kMiB)}.trace().pools["cpu"];
  return {trace};
}

Loop::Hook every_other_flashes(Bytes bytes) {
  return [=](Memory& memory, int call) { memory.flash((4 * kMiB) + (call % 2 * bytes)); };
}

/// A Python heap that grows by 1,000 bytes a step, all of it in one file.
Traces growing_in(const std::string& file) {
  Traces traces = in_python({.train_step = keeps(1000)});
  const auto origin =
      std::make_shared<Origin>(Origin{.stack = [=] { return std::vector{Frame{file}}; }});
  for (const Stretch& stretch : traces[0].stretches) {
    const Bytes held = traces[0].pools["heap"][stretch.last - 1].end;
    traces[0].censuses.push_back(
        {stretch.last - 1, {{"heap", {{.origin = origin, .last_step = held, .now = held}}}}});
  }
  return traces;
}

/// Four lives of one worker.
Traces lives_that_leak(int count) {
  Traces lives = made({});
  for (int i = 0; i < 4; ++i) {
    lives.push_back(Loop{.epochs = 1, .train_step = i < count ? keeps(4096) : nullptr}.trace());
    lives.back().role = {.name = "worker:0", .duty = Duty::kWorker};
  }
  return lives;
}

/// A worker that keeps a descriptor for each of 24 batches.
Traces worker_that_opens(int prefetch) {
  Traces lives = made({});
  lives.push_back(
      Loop{.pool = "descriptors", .epochs = 1, .steps = 24, .train_step = keeps(1)}.trace());
  lives.back().role = {.name = "worker:0", .duty = Duty::kWorker, .prefetch = prefetch};
  return lives;
}

/// A pile that is freed in mid-epoch, on top of a leak.
Loop::Hook piles_on(Bytes leak) {
  return [=](Memory& memory, int call) {
    if (leak > 0) memory.keep("leak", leak);
    if (call % 15 == 0) memory.release("cache");
    memory.keep("cache", leak > 0 ? 20 : 1500, leak > 0 ? 10 : 1);
  };
}

Loop::Hook warms_up(int steps) {
  return [=](Memory& memory, int call) {
    if (call < steps) memory.keep("cache", 4096);
  };
}

struct Fixtures {
  Case fires;
  Case must_not;
};

const std::map<std::string_view, Fixtures>& fixtures() {
  const Loop freed_in_time{.validation_step = keeps(kMiB), .validation_end = releases()};
  const Loop freed_late{.validation_begin = releases(), .validation_step = keeps(kMiB)};
  const Loop one_epoch{.epochs = 1, .train_step = warms_up(40)};
  static const std::map<std::string_view, Fixtures> all{
      {"leak", {{recorded("leak")}, {recorded("pile")}}},
      {"epoch_leak", {{recorded("two_leaks")}, {recorded("leak")}}},
      {"accumulation", {{recorded("pile")}, {recorded("leak")}}},
      {"carry_over", {{recorded("carry_over")}, {recorded("spike")}}},
      {"spike", {{recorded("spike")}, {recorded("healthy")}}},
      {"plateau", {{recorded("late_state")}, {recorded("leak")}}},
      {"noise_floor", {{recorded("heap_trickle")}, {recorded("heap_leak")}}},
      {"uneven_steps",
       {{with_growing_pages({.train_step = every_other_flashes(40 * kMiB)})},
        {with_growing_pages({.train_step = every_other_flashes(20 * kMiB)})}}},
      {"garbage", {{recorded("littering")}, {recorded("small_objects")}}},
      {"python_drift",
       {{in_python({.train_step = keeps(2047)})}, {in_python({.train_step = keeps(2048)})}}},
      {"working_memory", {{made(freed_in_time)}, {made(freed_late)}}},
      {"carried_over", {{made(freed_late)}, {made(freed_in_time)}}},
      {"same_memory", {{recorded("leak")}, {recorded("spike")}}},
      {"kept_pages",
       {{with_growing_pages({.train_step = keeps(3 * kMiB), .epoch_end = releases()})},
        {with_growing_pages({.train_step = keeps(kMiB), .epoch_end = releases()})}}},
      {"shared_tensors",
       {{growing_in("torch/multiprocessing/reductions.py")}, {growing_in("train.py")}}},
      {"in_flight", {{worker_that_opens(/*prefetch=*/16)}, {worker_that_opens(/*prefetch=*/2)}}},
      {"lazy_state", {{recorded("unfreezing")}, {recorded("kept_outputs")}}},
      {"few_lives", {{lives_that_leak(1)}, {lives_that_leak(2)}}},
      {"level",
       {{recorded("spike"), recorded("healthy")}, {recorded("healthy"), recorded("spike")}}},
      {"new_growth",
       {{recorded("leak"), recorded("healthy")}, {recorded("leak"), recorded("leak")}}},
      {"pile_on_leak",
       {{in_python({.train_step = piles_on(1500)}), in_python({})},
        {in_python({.train_step = piles_on(0)}), in_python({})}}},
      {"brief_drift",
       {{in_python({.epochs = 1, .steps = 12, .train_step = keeps(500)}), in_python({})},
        {in_python({.epochs = 1, .steps = 30, .train_step = keeps(500)}), in_python({})}}},
      {"same_climb",
       {{made(one_epoch), made({.train_step = warms_up(40)})}, {made(one_epoch), made({})}}},
      {"coverage",
       {{made({.epochs = 1, .steps = 9}), made({})}, {made({.epochs = 1, .steps = 10}), made({})}}},
      {"second_run",
       {{recorded("heap_leak"), recorded("healthy")}, {recorded("leak"), recorded("healthy")}}}};
  return all;
}

RunResult result_of(const Case& one) {
  RunResult run = describe_run({.processes = one.run}, {});
  if (!one.baseline.empty())
    apply_baseline(run, describe_run({.processes = one.baseline}, {}).as_baseline(), {});
  return run;
}

std::set<std::string> rules_fired_by(const Case& one) {
  const RunResult run = result_of(one);
  std::set<std::string> names;
  std::set<std::string> leaking;
  for (const Finding& finding : run.findings()) {
    names.emplace(name_of(finding.shape));
    if (finding.shape == Shape::kLeak) leaking.insert(finding.phase);
  }
  if (leaking.contains(kTrainPhase) && leaking.contains(kEpochEndPhase)) names.insert("epoch_leak");
  for (const Finding& finding : run.excused())
    names.insert(finding.excused_by.begin(), finding.excused_by.end());
  const std::vector<Comparison>& regressions = run.judgement.regressions;
  for (const Comparison& failure : regressions)
    names.insert(failure.measure == Measure::kGrowth ? "new_growth" : "level");
  if (!run.judgement.reason.empty()) names.insert("coverage");
  const auto is_chance = [](const Comparison& failure) { return may_be_chance(failure, false); };
  if (!regressions.empty() && std::ranges::all_of(regressions, is_chance))
    names.insert("second_run");
  return names;
}

TEST(Rules, EachHasItsTextAndItsFixtures) {
  std::set<std::string_view> names;
  for (const Stage& stage : stages()) {
    for (const Rule* rule : stage.rules) {
      SCOPED_TRACE(rule->name);
      EXPECT_TRUE(names.insert(rule->name).second);
      EXPECT_TRUE(fixtures().contains(rule->name));
      EXPECT_TRUE(rule->summary.ends_with('.'));
      EXPECT_TRUE(rule->text.starts_with('\n') && rule->text.ends_with('.'));
      for (const Threshold& threshold : rule->thresholds)
        EXPECT_THAT(std::string(threshold.reason), ::testing::ContainsRegex("[{](n|size)[}]"));
    }
  }
  EXPECT_EQ(names.size(), fixtures().size());
}

TEST(Rules, EachFiresOnOneFixtureAndNotOnTheOther) {
  for (const auto& [name, cases] : fixtures()) {
    EXPECT_THAT(rules_fired_by(cases.fires), ::testing::Contains(name));
    EXPECT_THAT(rules_fired_by(cases.must_not), ::testing::Not(::testing::Contains(name)));
  }
}

TEST(Rules, LazyStateIsShownAsAPlateauAndKeptAsAnExcusedLeak) {
  const RunResult run = result_of({recorded("unfreezing")});
  const auto shapes_in_tensors = [](const std::vector<Finding>& findings) {
    std::set<Shape> shapes;
    for (const Finding& finding : findings) {
      if (finding.pool == "cpu") shapes.insert(finding.shape);
    }
    return shapes;
  };
  EXPECT_EQ(shapes_in_tensors(run.findings()), std::set{Shape::kPlateau});
  EXPECT_TRUE(shapes_in_tensors(run.excused()).contains(Shape::kLeak));
  EXPECT_TRUE(shapes_in_tensors(run.processes[0].shapes.growth).empty());
}

}  // namespace
}  // namespace peakgate::test
