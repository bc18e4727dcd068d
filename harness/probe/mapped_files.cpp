#include "probe/mapped_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "probe/address_map.h"
#include "probe/ledger/counters.h"
#include "probe/record_writer.h"
#include "probe/resident.h"

namespace peakgate::probe::mapped_files {
namespace {

constexpr std::int64_t kLeastRise = 4 << 20;
constexpr int kRestPerWalk = 50;

using Line = std::array<char, 512>;

struct Walk {
  std::int64_t own = 0;
  std::int64_t of_libraries = 0;
  std::int64_t most_named = 0;
  std::int64_t next_ns = 0;
};

constinit AddressMap sizes;
constinit std::atomic<std::int64_t> mapped_bytes = 0;
constinit Walk last;

/// A long line is cut.
template <typename Visit>
void for_each_line(const char* path, Visit visit) {
  static constinit std::array<char, 4096> chunk{};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  Line line{};
  std::size_t length = 0;
  for (ssize_t size = 0; (size = ::read(file, chunk.data(), chunk.size())) > 0;) {
    for (const char letter : std::span(chunk).first(size)) {
      if (letter != '\n' && length + 1 < line.size()) line[length++] = letter;
      if (letter != '\n') continue;
      line[std::exchange(length, 0)] = '\0';
      visit(line);
    }
  }
  close(file);
}

void walk(std::int64_t of_all_files) {
  const std::int64_t start = resident::monotonic_ns();
  Line heading{};  // Of the mapping that the lines are about, if it is one of the program's.
  Line largest{};
  std::int64_t most = 0;
  last.own = 0;
  for_each_line("/proc/self/smaps", [&](const Line& line) {
    char* rest = nullptr;
    const std::uint64_t address = std::strtoull(line.data(), &rest, 16);
    if (*rest == '-') heading = sizes.at(address) != 0 ? line : Line{};
    if (heading[0] == '\0') return;
    const auto bytes_after = [&](const char* label) {
      const std::size_t length = std::strlen(label);
      const bool is_it = std::strncmp(line.data(), label, length) == 0;
      return is_it ? std::strtoll(&line[length], nullptr, 10) * 1024 : 0;
    };
    // What was written to in a private mapping is no longer the file's.
    last.own += bytes_after("Rss:") - bytes_after("Anonymous:");
    if (bytes_after("Rss:") <= most) return;
    most = bytes_after("Rss:");
    largest = heading;
  });
  last.of_libraries = of_all_files - last.own;
  last.next_ns = start + ((resident::monotonic_ns() - start) * kRestPerWalk);
  const char* path = std::strchr(largest.data(), '/');
  if (path == nullptr || most <= last.most_named) return;
  last.most_named = most;
  record_writer::append_fact("most of mapped", path);
}

}  // namespace

void add(const void* address, std::size_t bytes) {
  if (bytes < 1 << 20) return;
  remove(address);
  sizes.put(number_of(address), bytes);
  mapped_bytes += static_cast<std::int64_t>(bytes);
}

void remove(const void* address) {
  if (const std::uint64_t bytes = sizes.take(number_of(address)); bytes > 0)
    mapped_bytes -= static_cast<std::int64_t>(bytes);
}

void read(std::int64_t of_all_files) {
  if (mapped_bytes <= 0) last = {.of_libraries = of_all_files, .most_named = last.most_named};
  const auto level = [&] {
    return std::max<std::int64_t>(0,
                                  std::min(of_all_files - last.of_libraries, mapped_bytes.load()));
  };
  const bool is_known = counters::header().active().contains(record::kMapped);
  if (level() >= last.own + std::max(kLeastRise, last.own / 4) &&
      (!is_known || resident::monotonic_ns() >= last.next_ns))
    walk(of_all_files);
  if (is_known || last.own >= kLeastRise) counters::set_level(record::kMapped, level(), 0);
}

void abandon() {
  sizes.abandon();
  mapped_bytes = 0;
  last = {};
}

}  // namespace peakgate::probe::mapped_files
