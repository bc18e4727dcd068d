// Makes seeded random requests of a device allocator, and prints the allocator's own figures after
// each epoch, a line of JSON a pool. It needs no CUDA header, so it runs on a real GPU too.
//
//   device_requests cuda|sim THREADS LARGEST_BYTES [fill]
//
// With `fill`, it ends by keeping 256 MiB a step until the allocator's error ends the program.
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <cmath>
#include <iostream>
#include <random>
#include <thread>

#include "peakgate/marks.h"
#include "peakgate/sim_device.h"

namespace {

at::Tensor request(std::int64_t bytes, c10::Device device) {
  return at::empty({bytes}, at::TensorOptions(device).dtype(at::kByte));
}

struct Requester {
  std::mt19937_64 random;
  std::vector<at::Tensor> held{40};

  void work(const std::vector<c10::Device>& devices, double largest) {
    for (int i = 0; i < 2000; ++i) {
      at::Tensor& place = held[random() % held.size()];
      const double exponent = static_cast<double>(random() % 10'001) / 10'000;
      const c10::Device device = devices[random() % devices.size()];
      place = random() % 4 == 0 ? at::Tensor()
                                : request(std::llround(std::pow(largest, exponent)), device);
    }
  }
};

void print(int epoch, const std::string& pool, std::int64_t peak, std::int64_t end) {
  std::cout << R"({"epoch": )" << epoch << R"(, "pool": ")" << pool << R"(", "peak": )" << peak
            << R"(, "end": )" << end << "}\n";
}

void print_and_reset_figures(int epoch, c10::Device device) {
  if (!device.is_cuda()) {
    print(epoch, "sim:0", peakgate::sim::peak_bytes(), peakgate::sim::allocated_bytes());
    return peakgate::sim::reset_peak();
  }
  c10::DeviceAllocator* allocator = c10::getDeviceAllocator(c10::kCUDA);
  const auto stats = allocator->getDeviceStats(device.index());
  print(epoch, device.str(), stats.allocated_bytes[0].peak, stats.allocated_bytes[0].current);
  print(epoch, device.str() + "/reserved", stats.reserved_bytes[0].peak,
        stats.reserved_bytes[0].current);
  allocator->resetPeakStats(device.index());
}

void fill(c10::Device device, int epoch) {
  const peakgate::Epoch mark;
  std::vector<at::Tensor> kept;
  try {
    while (true) {
      const peakgate::Step step;
      kept.push_back(request(std::int64_t{256} << 20, device));
    }
  } catch (const c10::OutOfMemoryError&) {
    print_and_reset_figures(epoch, device);
    throw;
  }
}

void run(const std::vector<std::string>& arguments) {
  constexpr int kEpochs = 4;
  std::vector<c10::Device> devices;
  if (arguments.at(0) == "sim") devices.push_back(peakgate::sim::device());
  // One thread uses one device, so that sim can be given the same requests.
  const std::size_t threads = std::stoul(arguments.at(1));
  const auto gpus =
      arguments[0] == "sim" ? 0 : std::min<std::size_t>({at::getNumGPUs(), threads, 2});
  for (std::size_t i = 0; i < gpus; ++i)
    devices.emplace_back(c10::kCUDA, static_cast<c10::DeviceIndex>(i));
  TORCH_CHECK(!devices.empty(), "this LibTorch sees no GPU");
  request(1, devices[0]);

  std::vector<Requester> requesters;
  requesters.reserve(threads);
  for (std::size_t seed = 0; seed < threads; ++seed) requesters.push_back({std::mt19937_64(seed)});
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const peakgate::Epoch mark;
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (Requester& requester : requesters) {
      running.emplace_back([&] { requester.work(devices, std::stod(arguments.at(2))); });
    }
    running.clear();
    if (epoch == 1 && gpus > 0) {
      c10::getDeviceAllocator(c10::kCUDA)->emptyCache();
      for (const c10::Device device : devices) request(1, device);  // Reports the new reserve.
    }
    for (const c10::Device device : devices) print_and_reset_figures(epoch, device);
  }
  if (arguments.size() > 3) fill(devices.back(), kEpochs);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    const std::string message = error.what();
    std::cerr << message.substr(0, message.find('\n')) << '\n';
    return 1;
  }
}
