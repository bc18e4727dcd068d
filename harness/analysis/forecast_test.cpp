#include "analysis/forecast.h"

#include <gtest/gtest.h>

#include "analysis/process_report.h"
#include "analysis/test_traces.h"

namespace peakgate::test {
namespace {

Forecast forecast_for(Loop loop, Bytes capacity, std::optional<std::int64_t> epoch_steps = {}) {
  loop.pool = "sim:0";
  const Trace trace = loop.trace();
  return forecast(trace, find_shapes(trace).findings,
                  {.devices = {{"sim:0", {capacity}}}, .epoch_steps = epoch_steps})
      .at(0);
}

std::string place_of(const std::optional<Moment>& moment) {
  if (!moment) return "never";
  return std::to_string(moment->epoch) + " " + moment->phase + " " + std::to_string(moment->step);
}

/// Where the loop, really run at its full length, first passes the capacity.
std::string real_failure(const Loop& loop, Bytes capacity) {
  const Trace trace = loop.trace();
  for (const Stretch& stretch : trace.stretches) {
    for (std::size_t i = stretch.first; i < stretch.last; ++i) {
      if (trace.pools.at("cpu")[i].peak <= capacity) continue;
      return place_of(
          Moment{stretch.epoch, stretch.phase, static_cast<std::int64_t>(i - stretch.first)});
    }
  }
  return "never";
}

TEST(Forecast, ALeakRunsOutWhereTheLongRunDoes) {
  Loop loop{.epochs = 2, .validation_steps = 0, .train_step = keeps(kMiB)};
  const Forecast forecast = forecast_for(loop, 300 * kMiB);
  loop.epochs = 12;
  EXPECT_EQ(place_of(forecast.runs_out), real_failure(loop, 300 * kMiB));
  EXPECT_EQ(place_of(forecast.runs_out), "9 train 23");
}

TEST(Forecast, ASingleEpochSaysNothingOfTheEpochsLengthUnlessTold) {
  const Loop loop{.epochs = 1, .validation_steps = 0, .train_step = keeps(kMiB)};
  EXPECT_EQ(place_of(forecast_for(loop, 300 * kMiB).runs_out), "0 train 293");
  EXPECT_EQ(place_of(forecast_for(loop, 300 * kMiB, 100).runs_out), "2 train 93");
}

TEST(Forecast, AnAccumulationRunsOutOnlyInAnEpochThatIsLongEnough) {
  Loop loop{.validation_steps = 0, .train_step = keeps(kMiB), .epoch_end = releases()};
  const Forecast short_epoch = forecast_for(loop, 300 * kMiB);
  EXPECT_EQ(place_of(short_epoch.runs_out), "never");
  EXPECT_EQ(short_epoch.peak, 37 * kMiB);
  EXPECT_EQ(place_of(forecast_for(loop, 300 * kMiB, 293).runs_out), "never");

  const Forecast long_epoch = forecast_for(loop, 300 * kMiB, 50'000);
  loop.steps = 400;
  EXPECT_EQ(place_of(long_epoch.runs_out), real_failure(loop, 300 * kMiB));
}

TEST(Forecast, ACopyOfThePileAtTheEpochsEndGrowsWithIt) {
  Loop loop{.epochs = 1, .validation_steps = 0, .train_step = keeps(kMiB)};
  loop.epoch_end = [&](Memory& memory, int /*call*/) {
    memory.flash(loop.steps * kMiB);
    memory.release("kept");
  };
  const Forecast forecast = forecast_for(loop, 300 * kMiB, 200);
  loop.steps = 200;
  EXPECT_EQ(place_of(forecast.runs_out), "0 epoch_end 0");
  EXPECT_EQ(place_of(forecast.runs_out), real_failure(loop, 300 * kMiB));
}

TEST(Forecast, WhatLeaksOnceAnEpochDoesNotSpeedUpWithLongerEpochs) {
  const Loop loop{.epoch_end = keeps(3 * kMiB)};
  for (const std::int64_t steps : {30, 50'000}) {
    EXPECT_NEAR(forecast_for(loop, 308 * kMiB, steps).runs_out.value_or(Moment{}).epoch, 101, 1);
  }
}

}  // namespace
}  // namespace peakgate::test
