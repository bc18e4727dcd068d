// For tests: traces of an imagined training loop, built from a model of its live blocks.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate::test {

inline constexpr Bytes kMiB = 1 << 20;

/// One pool's live blocks, in named groups.
class Memory {
 public:
  void keep(const std::string& group, Bytes bytes, int count = 1) {
    for (int i = 0; i < count; ++i) blocks_.push_back({group, bytes, stretch_});
    flash(0);
  }
  void release(const std::string& group) {
    std::erase_if(blocks_, [&](const Block& block) { return block.group == group; });
  }
  void replace(const std::string& group, Bytes bytes, int count = 1) {
    release(group);
    keep(group, bytes, count);
  }
  /// Takes and gives back at once.
  void flash(Bytes bytes) { peak_ = std::max(peak_, total().bytes + bytes); }

  Reading read() {
    const Held live = total();
    return {.peak = std::exchange(peak_, live.bytes),
            .end = live.bytes,
            .blocks = live.blocks,
            .fresh = by_birth()[stretch_].bytes};
  }
  std::map<std::size_t, Held> end_stretch() {
    std::map<std::size_t, Held> held = by_birth();
    held.erase(stretch_++);
    return held;
  }

 private:
  struct Block {
    std::string group;
    Bytes bytes;
    std::size_t birth;
  };
  [[nodiscard]] std::map<std::size_t, Held> by_birth() const {
    std::map<std::size_t, Held> held;
    for (const Block& block : blocks_) {
      held[block.birth].bytes += block.bytes;
      ++held[block.birth].blocks;
    }
    return held;
  }
  [[nodiscard]] Held total() const {
    Held sum{.blocks = std::ssize(blocks_)};
    for (const Block& block : blocks_) sum.bytes += block.bytes;
    return sum;
  }

  std::vector<Block> blocks_;
  Bytes peak_ = 0;
  std::size_t stretch_ = 0;
};

/// A healthy loop with 4 MiB of weights and gradients, and 4 MiB more inside each step. The hooks
/// add to it; each gets the number of times that it has been called before.
struct Loop {
  using Hook = std::function<void(Memory&, int)>;

  std::string pool = "cpu";
  int epochs = 4;
  int steps = 30;
  int validation_steps = 10;
  Hook setup, train_step, validation_begin, validation_step, validation_end, epoch_end;

  [[nodiscard]] Trace trace() const {
    Trace trace;
    Memory memory;
    std::map<const Hook*, int> calls;
    const auto call = [&](const Hook& hook) {
      if (hook) hook(memory, calls[&hook]++);
    };
    const auto sample = [&](bool is_step) {
      trace.intervals.push_back({.stretch = trace.stretches.size() - 1,
                                 .phase = trace.stretches.back().phase,
                                 .steps = is_step ? 1 : 0,
                                 .at_step_end = is_step});
      trace.pools[pool].push_back(memory.read());
    };
    const auto phase = [&](int epoch, const char* name, int count, const Hook& step,
                           const Hook& end) {
      trace.stretches.push_back({epoch, name, count, trace.intervals.size()});
      for (int i = 0; i < count; ++i) {
        if (&step == &train_step) memory.replace("gradients", kMiB / 2, 4);
        memory.flash(4 * kMiB);
        call(step);
        sample(true);
      }
      call(end);
      sample(false);
      trace.stretches.back().last = trace.intervals.size();
      trace.stretches.back().held[pool] = memory.end_stretch();
    };
    memory.keep("weights", kMiB / 2, 4);
    phase(0, kSetupPhase, 0, {}, setup);
    for (int epoch = 0; epoch < epochs; ++epoch) {
      phase(epoch, "train", steps, train_step, {});
      call(validation_begin);
      if (validation_steps > 0) {
        phase(epoch, "validation", validation_steps, validation_step, validation_end);
      }
      phase(epoch, "epoch_end", 0, {}, epoch_end);
    }
    return trace;
  }
};

inline Loop::Hook keeps(Bytes bytes) {
  return [=](Memory& memory, int /*call*/) { memory.keep("kept", bytes); };
}

inline Loop::Hook releases() {
  return [](Memory& memory, int /*call*/) { memory.release("kept"); };
}

inline Loop::Hook flashes(Bytes bytes) {
  return [=](Memory& memory, int /*call*/) { memory.flash(bytes); };
}

}  // namespace peakgate::test
