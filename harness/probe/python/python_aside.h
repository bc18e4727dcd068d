// Python code of peakgate's own that runs among the program's, and shows in none of its pools.
#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

/// Calls the function, and counts nothing that it allocates on the host. `set_compiler` swaps the
/// callback of torch.compile, which must not see it either.
Object* call_aside(Object* set_compiler, Object* function);

/// make_kernel(begin, set_compiler) gives a function to register with PyTorch's dispatcher.
///
/// It calls `begin(arguments, keywords)` aside, which returns `(function, arguments, end)`. Then it
/// calls that function as the program, with no frame of ours on the stack to take the blame for an
/// allocation or a warning. Unless `end` is None, the result is that of `end(result, has_failed)`,
/// also called aside.
/// Neither may keep a small Python object, since those are counted there.
Object* make_kernel(Object* self, Object* arguments, Object* keywords);

}  // namespace peakgate::probe::python
