#pragma once

#include <stdexcept>

namespace peakgate {

/// A bad argument or input file: exit code 2. The message is for the user, and names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace peakgate
