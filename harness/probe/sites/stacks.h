// Gives each distinct call stack an id, and writes it to the log when it is first seen.
//
// In a Python program a stack is its Python frames. The native frames below them are those of its
// first sight, unless they are in an extension of the user's, when they are part of the stack too.
#pragma once

#include <cstdint>

namespace peakgate::probe::stacks {

using Id = std::uint32_t;  // 0 is none.
inline constexpr Id kMost = 1 << 15;

/// Loads the unwinder, once. Not from an allocation hook.
void start_native();

/// With the GIL, from a function that Python called. False if its frames cannot be read.
bool start_python();

/// Call before the interpreter is finalized. What is allocated from then on gets no stack.
void stop_python();

[[nodiscard]] bool is_started();

/// The calling thread's stack; on a thread of autograd's, that of the latest call of backward.
/// A new stack gets an id only while fewer than `most` have one. Call it outside the probe.
Id current(Id most = kMost);

[[nodiscard]] Id count();

/// The same in another run of the program.
[[nodiscard]] std::uint64_t digest_of(Id id);

void note_backward();
void note_autograd_thread();
[[nodiscard]] bool is_on_autograd_thread();

/// For the child of a fork, whose log starts empty.
void forget_all();

}  // namespace peakgate::probe::stacks
