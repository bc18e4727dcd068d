// Built with the address sanitizer. The argument names a fault for it to find, if any.
#include <c10/core/CPUAllocator.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "peakgate/marks.h"

#ifdef OWN_OPTIONS
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "exitcode=9"; }
#endif

// NOLINTBEGIN(clang-analyzer-*): these faults are meant.
int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  std::vector<c10::DataPtr> kept;
  for (int step = 0; step < 40; ++step) {
    const peakgate::Step mark;
    c10::DataPtr tensor = c10::GetCPUAllocator()->allocate(4096);
    int* volatile numbers = new int[8]{};
    if (fault == "lose_tensor") static_cast<void>(tensor.release_context());
    if (fault == "keep") kept.push_back(std::move(tensor));
    if (fault == "overflow") numbers[8] = step;
    if (fault == "mismatch") std::free(numbers);
    if (fault != "lose") delete[] numbers;
  }
  std::puts("done");
  std::fflush(stdout);
}
// NOLINTEND(clang-analyzer-*)
