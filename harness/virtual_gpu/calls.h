// What the stand-ins for NVIDIA's calls have in common. They are declared with plain types of the
// same size as NVIDIA's, so that nothing of CUDA is needed to build.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// Defines an exported call. All of these libraries return a status, where 0 is success.
#define PEAKGATE_CALL extern "C" __attribute__((visibility("default"))) int

/// Exports `original` under a further name.
#define PEAKGATE_ALIAS(name, original) \
  extern "C" __attribute__((visibility("default"), alias(#original))) decltype(original) name

/// Defines a call of the runtime that goes on to the driver's, with up to three integers or
/// pointers. It looks that up as a real runtime does, so that the probe's hooks see it.
#define PEAKGATE_THROUGH_DRIVER(name, drivers)                                            \
  PEAKGATE_CALL name(void* first, void* second, void* third) {                            \
    static auto* const call = reinterpret_cast<decltype(&(name))>(driver_call(#drivers)); \
    return call(first, second, third);                                                    \
  }

namespace peakgate::virtual_gpu {

using Handle = void*;

// The runtime and the driver give these the same numbers.
inline constexpr int kSuccess = 0;
inline constexpr int kInvalidValue = 1;
inline constexpr int kOutOfMemory = 2;
inline constexpr int kNoDevice = 100;
inline constexpr int kInvalidDevice = 101;
inline constexpr int kNotFound = 500;
inline constexpr int kNotSupported = 801;

/// Stores a result where the caller wants it, if anywhere.
template <typename T, typename Value>
int answer(T* place, Value value) {
  if (place != nullptr) *place = static_cast<T>(value);
  return kSuccess;
}

/// Stores as much of the text as fits, with its terminator.
int answer_text(char* place, std::size_t room, std::string_view text);

/// Null if there is none of that name.
void* driver_call(const char* name);

/// Unlike any other, and never to be dereferenced.
Handle new_handle();

/// Adds a line to the runner's report. record/virtual_gpu.h has the keys.
void report(std::string_view key, std::string_view text);

/// Ends the process, after telling the runner of the call that has no stand-in.
[[noreturn]] void refuse(std::string_view call);

/// Tells the runner, once, of memory that a card would have taken and this run does not.
void note_missing(std::string_view what);

}  // namespace peakgate::virtual_gpu
