// Reports a leak as the caching allocator of another kind of device does: DEVICE_TYPE, by number.
#include <c10/core/Allocator.h>

#include <array>
#include <cstdlib>

#include "peakgate/marks.h"

int main(int /*argc*/, char** argv) {
  const c10::Device device(static_cast<c10::DeviceType>(std::strtol(argv[1], nullptr, 10)), 1);
  static std::array<char, 30> blocks;
  for (char& block : blocks) {
    const peakgate::Step mark;
    c10::reportMemoryUsageToProfiler(&block, 4096, 0, std::size_t{2} << 20, device);
  }
}
