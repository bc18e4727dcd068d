// Known allocations in the pools that need no LibTorch.
#include <sys/mman.h>

#include <cstdlib>

#include "selftest/known_allocation.h"

int main() {  // NOLINT(bugprone-exception-escape)
  using peakgate::selftest::show_known_allocation;
  show_known_allocation("heap", [](std::size_t bytes) {
    void* volatile block = std::malloc(bytes);
    std::free(block);
  });
  show_known_allocation("rss", [](std::size_t bytes) {
    constexpr int kResident = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    munmap(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kResident, -1, 0), bytes);
  });
}
