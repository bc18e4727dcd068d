// Scopes that tell peakgate where a program's epochs, phases and steps are.
//
//   for (int epoch = 0; epoch < epochs; ++epoch) {
//     peakgate::Epoch epoch_mark;
//     peakgate::Phase phase_mark("train");
//     for (auto& batch : loader) {
//       peakgate::Step step_mark;
//       ...
//     }
//   }
//
// There is nothing to link, and the scopes do nothing in a program that is not being measured.
// Marks are the whole process's: memory that any thread allocates counts in the open phase.
// Declare a mark before the locals of its scope, so that they are gone when it reads the level.
#pragma once

#include <dlfcn.h>

#include <string>

extern "C" __attribute__((weak, visibility("default"))) void peakgate_mark_v1(int mark,
                                                                              const char* name);

namespace peakgate {
namespace detail {

// Compiled into users' programs: a value never changes its meaning.
enum class Mark : int {  // NOLINT(performance-enum-size)
  kEpochBegin = 1,
  kEpochEnd = 2,
  kPhaseBegin = 3,
  kPhaseEnd = 4,
  kStepBegin = 5,
  kStepEnd = 6,
};

/// Returns the probe's function `name`, or null when the program is not measured. `linked` is the
/// weak reference to it, which the linker turns into null in a position-dependent program.
template <typename Function>
Function* find_in_probe(Function* linked, const char* name) {
#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34  // Before that, dlsym would need -ldl.
  if (linked == nullptr) return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
#endif
  static_cast<void>(name);
  return linked;
}

inline void send(Mark mark, const char* name = nullptr) {
  static auto* const receiver = find_in_probe(&peakgate_mark_v1, "peakgate_mark_v1");
  if (receiver != nullptr) receiver(static_cast<int>(mark), name);
}

template <Mark kBegin, Mark kEnd>
class Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 protected:
  explicit Scope(const char* name) { send(kBegin, name); }
  ~Scope() { send(kEnd); }
};

}  // namespace detail

/// One pass over the data. Epochs are numbered from 0; a run with none is one epoch.
class Epoch : detail::Scope<detail::Mark::kEpochBegin, detail::Mark::kEpochEnd> {
 public:
  Epoch() : Scope(nullptr) {}
};

/// A named part of an epoch, such as "train" or "validation". The first 63 bytes of the name are
/// copied. Phases nest, and the innermost one counts.
class Phase : detail::Scope<detail::Mark::kPhaseBegin, detail::Mark::kPhaseEnd> {
 public:
  explicit Phase(const char* name) : Scope(name) {}
  explicit Phase(const std::string& name) : Scope(name.c_str()) {}
};

/// One iteration. A step outside any phase belongs to the phase "train".
class Step : detail::Scope<detail::Mark::kStepBegin, detail::Mark::kStepEnd> {
 public:
  Step() : Scope(nullptr) {}
};

}  // namespace peakgate
