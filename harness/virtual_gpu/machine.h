// The GPUs that the runner has asked for, and which of them this process sees and uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace peakgate::virtual_gpu {

/// The driver's numbers for the attributes that the stand-in itself reads.
enum Attribute : std::uint8_t {
  kThreadsPerBlock = 1,
  kSharedPerBlock = 8,
  kMultiprocessors = 16,
  kPciBus = 33,
  kThreadsPerMultiprocessor = 39,
  kMajor = 75,
  kMinor = 76,
  kSharedPerMultiprocessor = 81,
  kBlocksPerMultiprocessor = 106,
  kReservedSharedPerBlock = 111,
};

/// A driver serves every older runtime, so it claims to be newer than those that are served.
inline constexpr int kDriverVersion = 13020;

struct Machine {
  int count = 0;
  std::size_t memory = 0;
  std::size_t context = 0;
  std::array<int, 256> attributes{};
  std::string name;
  bool is_alone = false;  // The job's other ranks are not running.
  std::string folder;
};

const Machine& machine();

/// The slots of the devices that CUDA_VISIBLE_DEVICES leaves, as it stood at the first call.
const std::vector<int>& visible_slots();
bool is_device(int device);

int attribute_of(int slot, int number);
std::array<unsigned char, 16> uuid_of(int slot);
std::string uuid_text_of(int slot);
std::string pci_address_of(int slot);

/// The calling thread's device.
int current_device();
void set_current_device(int device);

/// A device has its context from its first use.
void open_context(int device);
bool has_context(int device);

/// The blocks of a kernel that one multiprocessor holds at once, if registers are no bound.
int occupancy(int threads, std::size_t shared_bytes);

/// The compute capability as one number, such as 90.
int architecture();

}  // namespace peakgate::virtual_gpu
