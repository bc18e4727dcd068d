#include "record/reader.h"

#include <fstream>

namespace peakgate::record {
namespace {

template <typename T>
std::optional<T> read_whole(std::istream& stream) {
  T value;
  if (!stream.read(reinterpret_cast<char*>(&value), sizeof value)) return std::nullopt;
  return value;
}

bool slot_is_in_range(const Entry& entry) {
  return std::visit(
      [](const auto& known) {
        if constexpr (requires { known.slot; }) return known.slot < kSlotCount;
        return true;
      },
      entry);
}

}  // namespace

std::optional<Header> read_header(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  std::optional<Header> header = read_whole<Header>(stream);
  if (!header || header->magic != kMagic) return std::nullopt;
  header->libc10_path.back() = '\0';
  for (GpuInfo& gpu : header->gpus) gpu.model.back() = '\0';
  return header;
}

bool read_log(const std::filesystem::path& path, const std::function<void(const Entry&)>& receive) {
  std::ifstream stream(path, std::ios::binary);
  for (int kind = stream.peek(); kind != std::ifstream::traits_type::eof(); kind = stream.peek()) {
    std::optional<Entry> entry;
    switch (static_cast<EntryKind>(kind)) {
      case EntryKind::kContext:
        entry = read_whole<ContextEntry>(stream);
        break;
      case EntryKind::kReading:
        entry = read_whole<ReadingEntry>(stream);
        break;
      case EntryKind::kSample:
        entry = read_whole<SampleEntry>(stream);
        break;
      case EntryKind::kHeld:
        entry = read_whole<HeldEntry>(stream);
        break;
      case EntryKind::kOutOfMemory:
        entry = read_whole<OutOfMemoryEntry>(stream);
        break;
      case EntryKind::kFact:
        entry = read_whole<FactEntry>(stream);
        break;
      default:
        return false;
    }
    if (!entry) break;
    if (!slot_is_in_range(*entry)) return false;
    receive(*entry);
  }
  return true;
}

}  // namespace peakgate::record
