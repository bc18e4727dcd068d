// Steps on a GPU, with the allocator that the argument chooses:
//
//   own          the one that LibTorch has picked
//   pause        the same, with its cache off for one tensor in mid-run
//   plugged      another, from before CUDA starts, for a single tensor that no step follows
//   plugged_late another, from mid-run on
//   wrapped      another, which hands each request on to LibTorch's
//   idle         another, and CUDA starts, but every tensor is on the host
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <array>
#include <cstring>
#include <string_view>

#include "peakgate/marks.h"

namespace {

namespace caching = c10::cuda::CUDACachingAllocator;

caching::CUDAAllocator* libtorchs = nullptr;

c10::DataPtr allocate_elsewhere(void* /*self*/, std::size_t bytes) {
  void* block = std::malloc(bytes);
  return {block, block, std::free, c10::Device(c10::kCUDA, 0)};
}

c10::DataPtr hand_on(void* /*self*/, std::size_t bytes) { return libtorchs->allocate(bytes); }

void start_libtorchs(void* /*self*/, int devices) { libtorchs->init(devices); }

template <typename Method>
std::size_t place_of(Method method) {
  std::size_t offset = 0;  // The ABI keeps a virtual function's offset, plus 1.
  std::memcpy(&offset, &method, sizeof offset);
  return offset / sizeof(void*);
}

/// The interface has dozens of functions and changes with each release, and only two are called
/// here. So the object is put together from those.
void plug_in(c10::DataPtr (*allocate)(void*, std::size_t)) {
  static std::array<void*, 128> functions{};
  static void** object = functions.data();
  functions.at(place_of(&c10::Allocator::allocate)) = reinterpret_cast<void*>(allocate);
  functions.at(place_of(&caching::CUDAAllocator::init)) = reinterpret_cast<void*>(start_libtorchs);
  libtorchs = caching::allocator.exchange(reinterpret_cast<caching::CUDAAllocator*>(&object));
}

}  // namespace

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::string_view way = argv[1];
  if (way == "plugged" || way == "idle") plug_in(allocate_elsewhere);
  if (way == "wrapped") plug_in(hand_on);
  at::empty({way == "idle" ? 0 : 256}, at::kCUDA);
  const auto device = way == "plugged" || way == "idle" ? at::kCPU : at::kCUDA;
  for (int step = 0; step < 30; ++step) {
    const peakgate::Step mark;
    if (step == 20 && way == "plugged_late") plug_in(allocate_elsewhere);
    if (step == 20 && way == "pause") caching::enable(false);
    at::empty({256}, device);
    if (step == 20 && way == "pause") caching::enable(true);
  }
  if (libtorchs != nullptr) caching::allocator = libtorchs;
}
