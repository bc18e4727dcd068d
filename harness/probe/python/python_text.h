#pragma once

#include <span>

#include "probe/python/python_layout.h"

namespace peakgate::probe::python_frames {

/// Copies a Python str into `text` as terminated, valid UTF-8, without calling Python. If it is too
/// long its end is kept, which for a path is the file's name. A lone surrogate becomes U+FFFD.
void copy_as_utf8(const Layout& layout, const void* str, std::span<char> text);

}  // namespace peakgate::probe::python_frames
