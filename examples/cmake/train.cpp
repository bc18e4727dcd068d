// train [EPOCHS]
#include <peakgate/marks.h>

#include <string>

#include "trainer.h"

int main(int argc, char** argv) {
  const int epochs = argc > 1 ? std::stoi(argv[1]) : 1;
  Trainer trainer;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const peakgate::Epoch epoch_mark;
    for (int step = 0; step < 40; ++step) {
      const peakgate::Step step_mark;
      trainer.step();
    }
  }
}
