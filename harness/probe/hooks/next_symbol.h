#pragma once

#include <atomic>

namespace peakgate::probe {

inline constexpr const char* kLibc = "libc.so.6";

/// The handle of a library that is loaded already, or null. It is never closed, so that addresses
/// in the library stay valid.
void* find_loaded_library(const char* name);

/// Finds the definition of `name` that the probe's own hides: the next in the global order, or else
/// the one in the loaded library `library`, which Python keeps out of that order. Null if none.
void* find_next_symbol(const char* name, const char* library);

/// The same, but a hook cannot go on without its real function, so this aborts with a message.
void* require_next_symbol(const char* name, const char* library);

/// The real function behind a hook, looked up at its first call. Constant-initialised.
template <typename Function>
class NextFunction {
 public:
  constexpr NextFunction(const char* name, const char* library) : name_(name), library_(library) {}

  Function* get() {
    void* address = address_.load(std::memory_order_acquire);
    if (address == nullptr) {
      address = require_next_symbol(name_, library_);
      address_.store(address, std::memory_order_release);
    }
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* name_;
  const char* library_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace peakgate::probe
