#include "virtual_gpu/communicator.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <utility>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/machine.h"

namespace peakgate::virtual_gpu {
namespace {

/// Ranks that have taken different branches would wait for ever. This is three times the timeout
/// that PyTorch gives NCCL, since many ranks may share few cores.
constexpr std::chrono::minutes kLongestWait{30};

void require(bool has_worked) {
  if (!has_worked) refuse(std::string("NCCL without its temporary files: ") + std::strerror(errno));
}

}  // namespace

Communicator::Communicator(std::string name, int rank, int size)
    : name_(std::move(name)), rank_(rank), sent_(size), received_(size) {}

std::string Communicator::path(int from, int to, std::size_t number) const {
  return machine().folder + "/" + name_ + "-" + std::to_string(from) + "-" + std::to_string(to) +
         "-" + std::to_string(number);
}

void Communicator::send(int peer, const Message& message) {
  const std::string whole = path(rank_, peer, sent_.at(peer)++);
  const std::string partial = whole + ".part";
  const int file = open(partial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  require(file >= 0 && write(file, &message.is_true, 1) == 1 &&
          write(file, message.bytes.data(), message.bytes.size()) == std::ssize(message.bytes));
  close(file);
  require(std::rename(partial.c_str(), whole.c_str()) == 0);
}

Message Communicator::receive(int peer) {
  const std::string whole = path(peer, rank_, received_.at(peer)++);
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  int file = -1;
  for (unsigned pause_us = 50; (file = open(whole.c_str(), O_RDONLY | O_CLOEXEC)) < 0;
       pause_us = std::min(2 * pause_us, 5000U)) {
    require(errno == ENOENT);
    if (std::chrono::steady_clock::now() > deadline) {
      refuse("a collective that rank " + std::to_string(peer) + " has not joined in 30 minutes");
    }
    usleep(pause_us);
  }
  struct stat about{};
  Message message;
  require(fstat(file, &about) == 0 && read(file, &message.is_true, 1) == 1);
  message.bytes.resize(about.st_size - 1);
  require(read(file, message.bytes.data(), message.bytes.size()) == std::ssize(message.bytes));
  close(file);
  unlink(whole.c_str());
  return message;
}

}  // namespace peakgate::virtual_gpu
