#include "virtual_gpu/contents.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <vector>

namespace peakgate::virtual_gpu::contents {
namespace {

constexpr std::size_t kMostBytes = 1 << 20;

int file() {
  static const int descriptor = memfd_create("virtual-gpu", MFD_CLOEXEC);
  return descriptor;
}

}  // namespace

void copy_in(Address to, const void* from, std::size_t bytes) {
  if (bytes > kMostBytes) return;
  [[maybe_unused]] const ssize_t written = pwrite(file(), from, bytes, static_cast<off_t>(to));
}

void copy_out(void* to, Address from, std::size_t bytes) {
  std::memset(to, 0, bytes);
  if (bytes > kMostBytes) return;
  [[maybe_unused]] const ssize_t got = pread(file(), to, bytes, static_cast<off_t>(from));
}

void copy(Address to, Address from, std::size_t bytes) {
  if (bytes > kMostBytes) return;
  std::vector<std::byte> between(bytes);
  copy_out(between.data(), from, bytes);
  copy_in(to, between.data(), bytes);
}

void fill(Address to, std::span<const std::byte> pattern, std::size_t bytes) {
  if (bytes > kMostBytes) return;
  std::vector<std::byte> filled(bytes);
  for (std::size_t i = 0; i < bytes; ++i) filled[i] = pattern[i % pattern.size()];
  copy_in(to, filled.data(), bytes);
}

bool peek(void* to, Address from, std::size_t bytes) {
  copy_out(to, from, bytes);
  return true;
}

void poke(Address to, const void* from, std::size_t bytes, bool /*is_true*/) {
  copy_in(to, from, bytes);
}

void forget(Address /*start*/, std::size_t /*bytes*/) {}
void kernel_ran() {}
void begin_capture(std::uintptr_t /*graph*/) {}
void end_capture() {}
void replay(std::uintptr_t /*graph*/) {}

}  // namespace peakgate::virtual_gpu::contents
