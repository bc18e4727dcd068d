// Ranks that send each other small messages, through files in the run's folder.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace peakgate::virtual_gpu {

struct Message {
  std::vector<std::byte> bytes;
  bool is_true = true;  // Otherwise some value in it is made up.
};

/// The messages from one rank to another arrive in their order.
class Communicator {
 public:
  /// All the ranks give the same name, which no other communicator has.
  Communicator(std::string name, int rank, int size);

  /// Does not wait.
  void send(int peer, const Message& message);
  Message receive(int peer);

  /// A name for the next communicator that is split from this one.
  std::string next_name() { return name_ + "." + std::to_string(++splits_); }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(sent_.size()); }

 private:
  [[nodiscard]] std::string path(int from, int to, std::size_t number) const;

  std::string name_;
  int rank_;
  int splits_ = 0;
  std::vector<std::size_t> sent_;
  std::vector<std::size_t> received_;
};

}  // namespace peakgate::virtual_gpu
