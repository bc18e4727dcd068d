// A thread of the program that is stopped at a system call: its registers, its memory, and the
// reply that it is to get.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace peakgate::shield {

using Word = std::uint64_t;

struct SystemCall {
  long number = 0;
  std::array<Word, 6> arguments{};
};

/// What is to become of a system call. As it is made, it lets the call go ahead unchanged.
struct Reply {
  /// With this, the kernel is not called.
  std::optional<long> result;
  /// Otherwise it gets this call, if there is one.
  std::optional<SystemCall> call;
  /// Bytes that the call's arguments point to, which are first put into the program at `address`.
  std::string data;
  Word address = 0;
  /// The file that the call was sent to.
  std::string real;
  /// Takes the kernel's result, and gives the program's.
  std::function<long(long)> afterwards;

  /// Adds the bytes and a zero to the data, and returns their address in the program.
  Word hold(std::string_view bytes) {
    const Word start = address + data.size();
    data.append(bytes).append(sizeof(Word) - (bytes.size() % sizeof(Word)), '\0');
    return start;
  }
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
