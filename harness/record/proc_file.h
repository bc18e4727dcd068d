// Reads the "Name:  123 kB" files under /proc without allocating, for the probe and the runner.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace peakgate::record {

class ProcFile {
 public:
  explicit ProcFile(const char* path) {
    std::size_t size = 0;
    if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
      ssize_t count = 0;
      while ((count = read(file, &text_[size], text_.size() - 1 - size)) > 0) {
        size += static_cast<std::size_t>(count);
        if (size + 1 == text_.size()) size = shorten_lines(size);
      }
      close(file);
    }
    text_[size] = '\0';
  }

  /// The value after `label`, such as "\nVmRSS:", in bytes; -1 if there is none.
  [[nodiscard]] std::int64_t bytes(const char* label) const {
    const char* found = std::strstr(text_.data(), label);
    return found == nullptr ? -1 : std::strtoll(found + std::strlen(label), nullptr, 10) * 1024;
  }

 private:
  /// Makes room, and returns the new size. Only lists are long, as of a user's groups.
  std::size_t shorten_lines(std::size_t size) {
    constexpr std::size_t kLongest = 48;
    std::size_t kept = 0;
    for (std::size_t i = 0, column = 0; i < size; ++i) {
      column = text_[i] == '\n' ? 0 : column + 1;
      if (column <= kLongest) text_[kept++] = text_[i];
    }
    return kept;
  }

  std::array<char, 4096> text_;
};

}  // namespace peakgate::record
