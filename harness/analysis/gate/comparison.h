#pragma once

#include <string>

#include "analysis/figures/profile.h"

namespace peakgate {

/// One figure beside its baseline's. Levels are the real ones, and growth is in bytes a step.
struct Comparison {
  std::string pool;
  std::string process;
  int epoch = 0;
  std::string phase;
  Measure measure = Measure::kPeak;
  Shape shape = Shape::kNone;
  bool is_whole = false;  // It is one of the figures of the whole run.
  Bytes baseline = 0;
  Bytes measured = 0;
  Bytes shift = 0;    // How much more is apart from this figure than from the baseline's.
  Bytes allowed = 0;  // The highest figure that passes.
  Attribution cause;
  // What grew most in the pool's peak, if that is what rose.
  std::string kind;
  std::string module;

  void set(const Figure& before, const Figure& now, Bytes allowance) {
    baseline = before.real;
    measured = now.real;
    shift = now.apart() - before.apart();
    allowed = baseline + shift + allowance;
  }

  [[nodiscard]] Bytes rise() const { return measured - baseline - shift; }
  [[nodiscard]] Bytes allowance() const { return allowed - baseline - shift; }
  [[nodiscard]] Bytes excess() const { return measured - allowed; }

  /// As SiteFigure has it.
  [[nodiscard]] std::string site_pool() const {
    return is_whole && pool == kHeapPool ? kWholeHeap : pool;
  }
};

}  // namespace peakgate
