// The two folders that hold what the program writes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace peakgate::shield {

/// Each file, link or folder of the program's own is one entry here, and its name is a number. So a
/// store that is left by a power cut has nothing that a script would take for a checkpoint.
class Store {
 public:
  /// `memory` is for what is written under /dev/shm, so that it still counts as shared memory.
  Store(std::string disk, std::string memory)
      : disk_(std::move(disk)), memory_(std::move(memory)) {}

  [[nodiscard]] const std::string& disk() const { return disk_; }
  [[nodiscard]] const std::string& memory() const { return memory_; }
  [[nodiscard]] const std::string& folder_for(const std::string& seen) const;
  [[nodiscard]] bool holds(const std::string& real) const;

  /// An unused path for the file of that name.
  std::string fresh(const std::string& seen) { return fresh_in(folder_for(seen)); }
  std::string fresh_in(const std::string& folder);

  /// Marks an entry for the next sweep.
  void discard(const std::string& real) { discarded_.push_back(real); }

  /// Deletes what was discarded, but for what a call that is under way was sent to: whoever opens a
  /// file while it is replaced must get the old one or the new one.
  void sweep(const std::function<bool(const std::string&)>& is_in_use);

 private:
  std::string disk_;
  std::string memory_;
  std::uint64_t count_ = 0;
  std::vector<std::string> discarded_;
};

/// Makes the new file `to` with the mode and times of `from`, and with its content unless `empty`.
void copy_file(const std::string& from, const std::string& to, bool empty);

/// Closes a descriptor at the end of its scope.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

}  // namespace peakgate::shield
