// What the kernel does with a file that starts with "#!".
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "shield/resolver.h"

namespace peakgate::shield {

struct Launcher {
  std::string real;                // The program that is run in the end.
  std::vector<std::string> words;  // In place of the first argument; none if it is no script.
  bool is_diverted = false;        // The script or an interpreter is not where it seems to be.
};

/// `path` is what the caller named `program` by.
Launcher launcher_of(Place program, const std::string& path,
                     const std::function<Place(const std::string&)>& resolve);

}  // namespace peakgate::shield
