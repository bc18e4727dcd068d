#include "trainer.h"

#include <peakgate/gtest.h>

using peakgate::literals::operator""_KiB;

TEST(Trainer, AStepFitsAndKeepsNothing) {
  Trainer trainer;
  EXPECT_PEAK_AT_MOST("sim:0", 256_KiB, trainer.step());
  EXPECT_NO_GROWTH("sim:0", 20, trainer.step());
}
