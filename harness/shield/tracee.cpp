#include "shield/tracee.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cstring>
#include <tuple>
#include <utility>

#include "shield/paths.h"
#include "shield/store.h"

namespace peakgate::shield {
namespace {

constexpr Word kNoCall = -1;

iovec span_at(Word address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

Tracee::Tracee(pid_t thread) : thread_(thread) {
  checked(ptrace(PTRACE_GETREGS, thread_, nullptr, &registers_));
}

SystemCall Tracee::call() const {
  const user_regs_struct& r = registers_;
  return {static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

long Tracee::result() const { return static_cast<long>(registers_.rax); }

void Tracee::replace(const SystemCall& call) const {
  user_regs_struct r = registers_;
  r.orig_rax = call.number;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
  checked(ptrace(PTRACE_SETREGS, thread_, nullptr, &r));
}

void Tracee::finish(long result, bool is_entry) const {
  user_regs_struct r = registers_;
  r.rax = result;
  if (is_entry) r.orig_rax = kNoCall;
  ptrace(PTRACE_SETREGS, thread_, nullptr, &r);  // This fails only for one that was killed.
}

void Tracee::repeat() const {
  constexpr Word kInstructionBytes = 2;
  user_regs_struct r = registers_;
  r.rax = std::exchange(r.orig_rax, kNoCall);
  r.rip -= kInstructionBytes;
  ptrace(PTRACE_SETREGS, thread_, nullptr, &r);
}

void Tracee::read(Word address, void* into, std::size_t size) const {
  const iovec here{into, size};
  const iovec there = span_at(address, size);
  if (checked(process_vm_readv(thread_, &here, 1, &there, 1, 0)) != static_cast<ssize_t>(size)) {
    fail(EFAULT);
  }
}

std::string Tracee::read_path(Word address) const {
  std::array<char, 256> piece;  // Aligned, so none reaches into a page that the text does not.
  std::string path;
  while (path.size() < PATH_MAX) {
    const std::size_t size = piece.size() - ((address + path.size()) % piece.size());
    read(address + path.size(), piece.data(), size);
    const std::size_t length = strnlen(piece.data(), size);
    path.append(piece.data(), length);
    if (length < size) return path;
  }
  fail(ENAMETOOLONG);
}

bool Tracee::try_write(Word address, std::string_view bytes) const {
  const iovec here{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec there = span_at(address, bytes.size());
  return process_vm_writev(thread_, &here, 1, &there, 1, 0) == static_cast<ssize_t>(bytes.size());
}

void Tracee::write(Word address, std::string_view bytes) const {
  if (try_write(address, bytes)) return;
  // A buffer may lie where the stack has yet to grow, and only this way of writing grows it.
  const std::string memory = "/proc/" + std::to_string(thread_) + "/mem";
  const Descriptor file(checked(open(memory.c_str(), O_WRONLY)));
  if (pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) !=
      static_cast<ssize_t>(bytes.size())) {
    fail(EFAULT);
  }
}

}  // namespace peakgate::shield
