#pragma once

namespace peakgate::probe::python {

/// If the program is a Python interpreter, arranges to count its objects, and to load the hooks of
/// peakgate/attach when it first imports torch or peakgate. Call it before the interpreter starts.
///
/// An audit hook does this. Unlike a sitecustomize module it needs no place on the program's path,
/// hides none of the program's own, and works under -I, -E and -S.
void watch_for_start();

}  // namespace peakgate::probe::python
