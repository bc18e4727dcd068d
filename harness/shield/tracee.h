// A thread of the program that is stopped at a system call: its registers and its memory.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace peakgate::shield {

using Word = std::uint64_t;

struct SystemCall {
  long number = 0;
  std::array<Word, 6> arguments{};
};

/// Whatever cannot be read or written ends in fail().
class Tracee {
 public:
  explicit Tracee(pid_t thread);

  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] SystemCall call() const;
  [[nodiscard]] long result() const;

  /// At a call's entry: the kernel is to make this one in its place.
  void replace(const SystemCall& call) const;

  /// Leaves the thread with its registers as they were when this was made, and with that result.
  /// At a call's entry, the kernel then skips the call.
  void finish(long result, bool is_entry) const;

  /// The same, but the thread makes its call once more.
  void repeat() const;

  void read(Word address, void* into, std::size_t size) const;
  [[nodiscard]] std::string read_path(Word address) const;
  [[nodiscard]] bool try_write(Word address, std::string_view bytes) const;
  void write(Word address, std::string_view bytes) const;

 private:
  pid_t thread_;
  user_regs_struct registers_{};
};

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace peakgate::shield
