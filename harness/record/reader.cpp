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

/// False for an unknown kind. `entry` stays empty if it is torn.
template <typename... Entries>
bool read_entry(std::istream& stream, EntryKind kind,
                std::optional<std::variant<Entries...>>& entry) {
  return ((Entries{}.kind == kind && (entry = read_whole<Entries>(stream), true)) || ...);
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
    if (!read_entry(stream, static_cast<EntryKind>(kind), entry)) return false;
    if (!entry) break;
    if (!slot_is_in_range(*entry)) return false;
    receive(*entry);
  }
  return true;
}

}  // namespace peakgate::record
