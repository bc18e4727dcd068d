// Prints "OFFSET LINE..." for each of its calls to report(): the return address as the file gives
// it, and the lines that should be found there, innermost first.
#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdio>

namespace sample {
namespace {

volatile int calls = 0;  // Written after a call, to keep it from becoming a jump.

[[gnu::noinline]] void report(int line, int outer_line = 0) {
  link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&program));
  const auto address = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  std::printf("%lu %d %d\n", address - program->l_addr, line, outer_line);
}

[[gnu::always_inline]] inline void inlined(int outer_line) {
  report(__LINE__, outer_line);
  calls = 1;
}

template <typename T>
struct Model {
  [[gnu::noinline]] static void forward(T value) {
    report(__LINE__);
    calls = value;
  }
};

[[gnu::noinline]] void train() {
  inlined(__LINE__);
  const auto called = [](int value) __attribute__((noinline)) {
    report(__LINE__);
    calls = value;
  };
  called(calls);
  const auto expanded = [](int outer_line) __attribute__((always_inline)) {
    report(__LINE__, outer_line);
    calls = 2;
  };
  expanded(__LINE__);
}

}  // namespace
}  // namespace sample

int main() {
  sample::Model<int>::forward(sample::calls);
  sample::train();
}
