// Reads Python's stack from inside an allocation hook, for CPython 3.8 to 3.14.
//
// Python's own functions need the GIL and allocate, so this reads the interpreter's structures.
// Apart from start() and stop(), nothing here allocates, waits or needs the GIL, and all of it
// gives nothing until start() has succeeded. It is not for a hook on free() or a signal handler,
// where the innermost frame may be half gone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace peakgate::probe::python_frames {

/// Call with the GIL, from a function that Python code called. Checks this release's offsets
/// against what Python itself says of the present frames. False for an unknown release, a
/// free-threaded or debug build, or a mismatch.
bool start();

/// Call before the interpreter is finalized, as from Python's `atexit`: finalization frees the
/// frames of daemon threads that still run native code. Waits for readers to finish.
void stop();

using Thread = const void*;

/// Null if the calling thread has no Python state.
Thread this_thread();

/// Has no padding, so frames can be hashed and compared as bytes.
struct Frame {
  const void* code;
  std::int32_t instruction;  ///< In bytes from the start of the bytecode.
  std::uint32_t check;       ///< Tells apart code objects that had the same address in turn.
};
static_assert(sizeof(Frame) == 16);

/// Fills `frames`, innermost first, and returns how many. `thread` is the caller's own, or null, or
/// one that can run no Python code meanwhile. A thread inside backward() is not such a one: it runs
/// the graph's CPU nodes, Python hooks included.
std::size_t capture(Thread thread, std::span<Frame> frames);

/// From now on, innermost_followed_call() looks for frames of `code`. Call it with the GIL, from a
/// Python function whose first local is `first_local`, which shows where a frame keeps that.
void follow_calls(const void* code, const void* first_local);

struct Call {
  const void* frame = nullptr;
  const void* first_local = nullptr;
  const void* of_caller = nullptr;  // The same of the next such frame outwards.
};

/// On the calling thread's stack; empty if there is none.
Call innermost_followed_call();

/// Both texts are terminated, valid UTF-8; of one that is too long, the end is kept.
struct Description {
  std::array<char, 512> file;  ///< As Python has it: it may be relative, or like "<string>".
  std::array<char, 128> function;
  std::int32_t line;
};

/// `frame` must still be on its thread's stack. After stop(), the texts are empty and the line 0.
void describe(const Frame& frame, Description& description);

}  // namespace peakgate::probe::python_frames
