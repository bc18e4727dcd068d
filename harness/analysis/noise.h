// The rules that excuse a shape which a healthy program can show. docs/gate.md has them too.
#pragma once

#include <vector>

#include "analysis/phases.h"
#include "analysis/shapes.h"

namespace peakgate {

/// Below these sizes a shape is the pool's own noise, or too small to matter.
bool is_significant(const Finding& finding);

/// A healthy interpreter fills its caches for thousands of steps, and now and then empties one.
/// `slopes` are the pool's in the finding's phase.
bool is_python_drift(const Finding& finding, const Trace& trace, const std::vector<Growth>& slopes);

/// Libraries leave cycles at each step. When those are collected is chance, and so is their shape
/// and slope. Only what the collector has freed of the steps' own blocks is evidence.
bool is_garbage(const Finding& finding, const Phases& phases);

/// Steps of different sizes leave holes that the next does not fit. An allocator's pages then rise
/// and fall at random, by up to three times that difference.
bool is_echo_of_uneven_steps(const Finding& finding, const Phases& phases);

/// An allocator keeps the pages of a pile that has been freed, which then looks like a leak.
void drop_echoes_of_accumulations(Shapes& shapes);

}  // namespace peakgate
