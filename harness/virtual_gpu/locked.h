#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <new>

namespace peakgate::virtual_gpu {

/// The process's one `State`, which is the calling thread's alone for as long as this lives. The
/// state is never destroyed, since PyTorch frees memory while the process exits.
template <typename State>
class Locked {
 public:
  State* operator->() const { return &shared().state; }

 private:
  struct Shared {
    std::mutex mutex;
    State state;
  };

  static Shared& shared() {
    // Not on the heap, which the probe counts as the program's.
    alignas(Shared) static std::array<std::byte, sizeof(Shared)> room;
    static auto* const instance = new (room.data()) Shared;
    return *instance;
  }

  std::scoped_lock<std::mutex> hold_{shared().mutex};
};

}  // namespace peakgate::virtual_gpu
