#pragma once

#include <string>
#include <string_view>

namespace peakgate {

/// The qualified name of a function, from its symbol or its demangled name, without return type,
/// parameters, template arguments, anonymous namespaces or the suffix of a compiler's copy. A
/// lambda in `train` is `train::{lambda}`: compilers number them differently, and an edit renumbers
/// them.
std::string short_function_name(std::string_view symbol);

}  // namespace peakgate
