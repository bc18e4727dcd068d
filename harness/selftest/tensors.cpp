// A known tensor in the pool that the argument names: cpu, sim:0 or cuda:N.
#include <ATen/ops/empty.h>

#include <iostream>

#include "peakgate/sim_device.h"
#include "selftest/known_allocation.h"

int main(int argc, char** argv) {
  try {
    const std::string pool = argc > 1 ? argv[1] : "cpu";
    const c10::Device device = pool == "sim:0" ? peakgate::sim::device() : c10::Device(pool);
    peakgate::selftest::show_known_allocation(pool, [&](std::size_t bytes) {
      at::empty({static_cast<std::int64_t>(bytes)}, at::TensorOptions(device).dtype(at::kByte));
    });
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
