#include "virtual_gpu/machine.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ranges>
#include <string_view>

#include "record/layout.h"
#include "record/virtual_gpu.h"

namespace peakgate::virtual_gpu {
namespace {

thread_local int thread_device = 0;
std::atomic<std::uint32_t> contexts = 0;

Machine read_machine() {
  Machine read;
  if (const char* folder = std::getenv(record::kVirtualFolderVariable)) read.folder = folder;
  read.is_alone = std::getenv(record::kAloneVariable) != nullptr;
  char* text = std::getenv(record::kVirtualGpuVariable);
  if (text == nullptr) return read;
  read.count = static_cast<int>(std::strtol(text, &text, 10));
  read.memory = std::strtoull(text, &text, 10);
  read.context = std::strtoull(text, &text, 10);
  while (*text != '\0' && (text[0] != ' ' || text[-1] != ',')) {
    const std::size_t number = std::strtoul(text, &text, 10);
    if (*text != '=') break;
    const int value = static_cast<int>(std::strtol(text + 1, &text, 10));
    if (number < read.attributes.size()) read.attributes.at(number) = value;
    if (*text == ',') ++text;
  }
  read.name = *text == ' ' ? text + 1 : text;
  return read;
}

/// -1 if the word is neither a slot's number nor the start of its UUID.
int slot_named(std::string_view word) {
  while (word.starts_with(' ')) word.remove_prefix(1);
  for (int slot = 0; slot < machine().count; ++slot) {
    if (word == std::to_string(slot)) return slot;
    if (word.starts_with("GPU-") && uuid_text_of(slot).starts_with(word)) return slot;
  }
  return -1;
}

std::vector<int> read_visible_slots() {
  std::vector<int> slots;
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  if (chosen == nullptr) {
    slots.reserve(machine().count);
    for (int slot = 0; slot < machine().count; ++slot) slots.push_back(slot);
    return slots;
  }
  for (const auto word : std::views::split(std::string_view(chosen), ',')) {
    const int slot = slot_named({word.begin(), word.end()});
    if (slot < 0) break;  // As the driver does.
    slots.push_back(slot);
  }
  return slots;
}

// The program may clear its environment before its first call.
[[gnu::constructor]] void read_early() { machine(); }

}  // namespace

// Neither is ever destroyed, since LibTorch frees memory while the process exits.
const Machine& machine() {
  static const auto* const read = new Machine(read_machine());
  return *read;
}

const std::vector<int>& visible_slots() {
  static const auto* const slots = new std::vector<int>(read_visible_slots());
  return *slots;
}

bool is_device(int device) { return device >= 0 && device < std::ssize(visible_slots()); }

int attribute_of(int slot, int number) {
  if (number == kPciBus) return slot + 1;
  const auto& attributes = machine().attributes;
  return number >= 0 && number < std::ssize(attributes) ? attributes.at(number) : 0;
}

std::array<unsigned char, 16> uuid_of(int slot) {
  return {static_cast<unsigned char>(slot), 'v', 'i', 'r', 't', 'u', 'a', 'l'};
}

std::string uuid_text_of(int slot) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU-";
  for (int index = 0; const unsigned char byte : uuid_of(slot)) {
    if (index >= 4 && index <= 10 && index % 2 == 0) text += '-';
    text += {kDigits[byte / 16], kDigits[byte % 16]};
    ++index;
  }
  return text;
}

std::string pci_address_of(int slot) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "0000:%02X:00.0", attribute_of(slot, kPciBus));
  return text.data();
}

int current_device() { return thread_device; }

void set_current_device(int device) {
  thread_device = device;
  open_context(device);
}

void open_context(int device) { contexts |= 1U << device; }
bool has_context(int device) { return ((contexts >> device) & 1U) != 0; }

int occupancy(int threads, std::size_t shared_bytes) {
  const auto& card = machine().attributes;
  const std::size_t shared = std::max<std::size_t>(shared_bytes + card[kReservedSharedPerBlock], 1);
  return std::min({card[kBlocksPerMultiprocessor],
                   card[kThreadsPerMultiprocessor] / std::max(threads, 1),
                   static_cast<int>(card[kSharedPerMultiprocessor] / shared)});
}

int architecture() { return (machine().attributes[kMajor] * 10) + machine().attributes[kMinor]; }

}  // namespace peakgate::virtual_gpu
