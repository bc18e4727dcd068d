// Steps on a GPU, with the allocator that the argument chooses:
//
//   own          the one that LibTorch has picked
//   plugged      another, from before CUDA starts, for a single tensor that no step follows
//   plugged_late another, from mid-run on
//   wrapped      another, which hands each request on to LibTorch's
//   unowned      another, whose blocks have no deleter
//   slow         its own, and the steps take 1.5 s
//   idle         another, and CUDA starts, but every tensor is on the host
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <utility>

#include "peakgate/marks.h"

namespace {

c10::Allocator* libtorchs = nullptr;

c10::DataPtr allocate_elsewhere(void* /*self*/, std::size_t bytes) {
  void* block = std::malloc(bytes);
  return {block, block, std::free, c10::Device(c10::kCUDA, 0)};
}

c10::DataPtr lend(void* /*self*/, std::size_t bytes) {
  return {std::malloc(bytes), c10::Device(c10::kCUDA, 0)};
}

c10::DataPtr hand_on(void* /*self*/, std::size_t bytes) { return libtorchs->allocate(bytes); }

/// By its name, since its header needs CUDA's.
c10::Allocator*& in_use() {
  return *static_cast<c10::Allocator**>(
      dlsym(RTLD_DEFAULT, "_ZN3c104cuda20CUDACachingAllocator9allocatorE"));
}

/// The interface has dozens of functions and changes with each release. Only the one after the
/// destructors matters here, and the others do nothing.
void plug_in(c10::DataPtr (*allocate)(void*, std::size_t)) {
  static std::array<void*, 128> functions{};
  functions.fill(reinterpret_cast<void*>(+[] {}));
  functions[2] = reinterpret_cast<void*>(allocate);
  static void** object = functions.data();
  libtorchs = std::exchange(in_use(), reinterpret_cast<c10::Allocator*>(&object));
}

}  // namespace

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::string_view way = argv[1];
  if (way == "plugged" || way == "idle") plug_in(allocate_elsewhere);
  at::globalContext().lazyInitDevice(at::kCUDA);
  if (way == "wrapped") plug_in(hand_on);
  if (way == "unowned") plug_in(lend);
  at::empty({way == "idle" ? 0 : 256}, at::kCUDA);
  const auto device = way == "plugged" || way == "idle" ? at::kCPU : at::kCUDA;
  for (int step = 0; step < 30; ++step) {
    const peakgate::Step mark;
    if (step == 20 && way == "plugged_late") plug_in(allocate_elsewhere);
    at::empty({256}, device);
    if (way == "slow") usleep(50'000);
  }
  if (libtorchs != nullptr) in_use() = libtorchs;
}
