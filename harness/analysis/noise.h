// The rules that excuse a shape which a healthy program can show. docs/gate.md has them too.
#pragma once

#include <vector>

#include "analysis/shapes.h"

namespace peakgate {

/// Below these sizes a shape is the pool's own noise, or too small to matter.
bool is_significant(const Finding& finding);

/// A healthy interpreter fills its caches for thousands of steps, and now and then empties one.
bool is_python_drift(const Finding& finding, const Trace& trace, const std::vector<Growth>& slopes);

/// Libraries leave small cycles at each step. When those are collected is chance, and so is their
/// shape and slope. Garbage can only account for about what a collection frees.
bool is_small_garbage(const Finding& finding, const Trace& trace);

/// Steps of different sizes leave holes that the next does not fit. An allocator's pages then rise
/// and fall at random, by up to three times that difference.
bool is_echo_of_uneven_steps(const Finding& finding, const Trace& trace);

/// An allocator keeps the pages of a pile that has been freed, which then looks like a leak.
void drop_echoes_of_accumulations(Shapes& shapes);

}  // namespace peakgate
