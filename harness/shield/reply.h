#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "shield/tracee.h"

namespace peakgate::shield {

/// What is to become of a system call. As it is made, it lets the call go ahead unchanged.
struct Reply {
  /// With this, the kernel is not called.
  std::optional<long> result;
  /// Otherwise it gets this call, if there is one.
  std::optional<SystemCall> call;
  /// Bytes that the call's arguments point to, which are first put into the program at `address`.
  std::string data;
  Word address = 0;
  /// The file that the call was sent to.
  std::string real;
  /// Takes the kernel's result, and gives the program's.
  std::function<long(long)> afterwards;

  /// Adds the bytes and a zero to the data, and returns their address in the program.
  Word hold(std::string_view bytes) {
    const Word start = address + data.size();
    data.append(bytes).append(sizeof(Word) - (bytes.size() % sizeof(Word)), '\0');
    return start;
  }
};

}  // namespace peakgate::shield
