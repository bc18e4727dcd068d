#pragma once

#include <memory>

/// A linear model that learns on the simulated device.
class Trainer {
 public:
  Trainer();
  ~Trainer();

  void step();

 private:
  struct State;
  std::unique_ptr<State> state_;
};
