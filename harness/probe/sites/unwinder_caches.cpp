#include "probe/sites/unwinder_caches.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <utility>

#include "probe/sync.h"

namespace peakgate::probe::unwinder_caches {
namespace {

/// All that libunwind takes to be a thread's own.
struct alignas(64) Cache {
  std::array<std::byte, 64> variables{};
  void* key_value = nullptr;
  std::uint64_t generation = 0;
  SpinLock lock;
};

using Destructor = void (*)(void*);  // GCC 12 takes constinit on a function pointer only by a name.

constinit std::array<Cache, 32> caches;
constinit std::atomic<std::uint64_t> generation = 0;
constinit Destructor destroy_key_value = nullptr;
constinit Account* account_pages = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local constinit std::uint8_t last_borrowed = 0;

struct ThreadVariable {
  std::uintptr_t library;
  std::uintptr_t offset;
};

/// Stands for __tls_get_addr, which besides must not be entered again from its own realloc.
void* find_thread_variable(const ThreadVariable* variable) {
  return &caches[last_borrowed].variables[variable->offset];
}

int create_key(pthread_key_t* /*key*/, Destructor destroy) {
  destroy_key_value = destroy;
  return 0;
}

int set_key(pthread_key_t /*key*/, void* value) {
  caches[last_borrowed].key_value = value;
  return 0;
}

/// As at a thread's exit, where the destructor may put itself off.
void empty(Cache& cache) {
  while (cache.key_value != nullptr) destroy_key_value(std::exchange(cache.key_value, nullptr));
  cache.variables = {};
}

/// Serves as mmap and munmap too: each argument has a register of its own, and so has the result.
template <long kNumber>
long call_system(long a, long bytes, long c, long d, long e, long f) {
  const long result = syscall(kNumber, a, bytes, c, d, e, f);
  if (result != -1) account_pages(kNumber == SYS_mmap ? bytes : -bytes);
  return result;
}

long call_system_by_number(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_mmap) return call_system<SYS_mmap>(a, b, c, d, e, f);
  if (number == SYS_munmap) return call_system<SYS_munmap>(a, b, c, d, e, f);
  return syscall(number, a, b, c, d, e, f);
}

}  // namespace

void take_over(const LibraryImports& imports, Account* account) {
  account_pages = account;
  imports.redirect("mmap", call_system<SYS_mmap>);
  imports.redirect("munmap", call_system<SYS_munmap>);
  imports.redirect("syscall", call_system_by_number);
  const Elf64_Phdr* variables = imports.segment(PT_TLS);
  if (variables != nullptr && variables->p_filesz == 0 &&
      variables->p_memsz <= sizeof(Cache::variables) &&
      imports.redirect("__tls_get_addr", find_thread_variable) &&
      imports.redirect("pthread_setspecific", set_key)) {
    imports.redirect("pthread_key_create", create_key);
  }
}

Loan::Loan() {
  // Waiting could deadlock, since before glibc 2.35 a borrower may need the loader's lock.
  for (std::size_t tried = 0; tried < caches.size() && !has_cache_; ++tried) {
    has_cache_ = caches[last_borrowed].lock.try_lock();
    if (!has_cache_) last_borrowed = (last_borrowed + 1) % caches.size();
  }
  Cache& cache = caches[last_borrowed];
  const std::uint64_t now = generation.load(kRelaxed);
  if (has_cache_ && std::exchange(cache.generation, now) != now && destroy_key_value != nullptr) {
    empty(cache);
  }
}

Loan::~Loan() {
  if (has_cache_) caches[last_borrowed].lock.unlock();
}

void forget_frames() { ++generation; }

}  // namespace peakgate::probe::unwinder_caches
