#pragma once

#include <stdexcept>

namespace peakgate {

/// A bad argument or input file: exit code 2. The message is for the user, and names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file is a later release's: unlike a damaged one, it must not be replaced.
class NewerFormatError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace peakgate
