#include "probe/sites/unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <utility>

#include "probe/patching.h"
#include "probe/sites/loaded_objects.h"
#include "probe/sites/readable.h"
#include "probe/sync.h"

// libunwind's names are macros for symbols that carry the architecture.
#define PEAKGATE_QUOTE(symbol) #symbol
#define PEAKGATE_FIND(handle, name) \
  reinterpret_cast<decltype(&(name))>(dlsym(handle, PEAKGATE_QUOTE(name)))

namespace peakgate::probe::unwinder {
namespace {

constexpr std::uintptr_t kPageSize = 4096;

/// The last byte of a page that is known to be readable, so that 0 is no page.
[[gnu::tls_model("initial-exec")]] thread_local constinit std::uintptr_t readable_page = 0;

constinit decltype(&unw_backtrace) library_backtrace = nullptr;

/// libunwind tests an address by writing from it to a pipe. If the program has closed that pipe and
/// reused the numbers, it reads, writes and closes the program's files. So it gets no pipe...
int refuse_pipe(int* /*descriptors*/, int /*flags*/) {
  errno = EMFILE;
  return -1;
}

/// ...and this test instead. Frames that the thread has seen before do not come here.
int access_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write,
                  void* /*cursor*/) {
  auto* word = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  if (write != 0) {
    std::memcpy(word, value, sizeof *value);
    return 0;
  }
  const std::uintptr_t page = address | (kPageSize - 1);
  if (page != readable_page || page - address < sizeof *value - 1) {
    if (!is_readable(address)) return -UNW_EUNSPEC;
    readable_page = page;
  }
  std::memcpy(value, word, sizeof *value);
  return 0;
}

/// Stands for dl_iterate_phdr, whose lock may be held by a thread that waits for this one, as for
/// the GIL, or by a thread that a fork left behind. It offers only the object that is wanted.
int offer_object(int (*callback)(dl_phdr_info*, std::size_t, void*), void* search) {
  const unw_word_t wanted = *static_cast<unw_word_t*>(search);  // The first field in any release.
  loaded_objects::Object object{};
  if (!loaded_objects::find(wanted, object) || object.unwind_index == 0) return 0;
  const std::uintptr_t size = object.end - object.begin;
  const std::array<Elf64_Phdr, 2> segments{{
      {.p_type = PT_LOAD, .p_vaddr = object.begin - object.base, .p_filesz = size, .p_memsz = size},
      {.p_type = PT_GNU_EH_FRAME, .p_vaddr = object.unwind_index - object.base},
  }};
  dl_phdr_info info{object.base, object.path, segments.data(), segments.size()};
  return callback(&info, sizeof info, search);
}

// libunwind keeps 256 KiB of known frames for each thread, which would make every short thread
// start cold and a thousand threads take 256 MiB. It is given a few caches that threads borrow.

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

/// Locks a cache, which becomes the thread's `last_borrowed`. False if all are taken: waiting could
/// deadlock, since before glibc 2.35 a borrower may need the loader's lock.
bool borrow_cache() {
  for (std::size_t tried = 0; tried < caches.size(); ++tried) {
    if (Cache& cache = caches[last_borrowed]; cache.lock.try_lock()) {
      const std::uint64_t now = generation.load(kRelaxed);
      if (std::exchange(cache.generation, now) != now && destroy_key_value != nullptr) empty(cache);
      return true;
    }
    last_borrowed = (last_borrowed + 1) % caches.size();
  }
  return false;
}

/// A build of libunwind whose caches cannot be redirected keeps its own ways.
bool redirect_imports(void* handle) {
  const LibraryImports imports(handle);
  if (!imports.redirect("dl_iterate_phdr", offer_object)) return false;
  imports.redirect("pipe2", refuse_pipe);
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
  return true;
}

/// The C library's own dlopen. A sanitizer's would end the program over deep binding.
void* open_library(const char* library, int flags) {
  void* loader = dlopen("libdl.so.2", RTLD_LAZY | RTLD_NOLOAD);
  if (loader == nullptr) loader = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  const auto open = loader == nullptr ? nullptr : PEAKGATE_FIND(loader, dlopen);
  return open == nullptr ? nullptr : open(library, flags);
}

}  // namespace

bool load(const char* library, Account* account) {
  account_pages = account;
  // Without deep binding, its calls to itself would go to any other libunwind in the program.
  void* handle = open_library(library, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (handle == nullptr) {
    dlerror();
    return false;
  }
  const auto trace = PEAKGATE_FIND(handle, unw_backtrace);
  const auto get_accessors = PEAKGATE_FIND(handle, unw_get_accessors);
  const auto set_caching_policy = PEAKGATE_FIND(handle, unw_set_caching_policy);
  const auto* space = PEAKGATE_FIND(handle, unw_local_addr_space);
  dlerror();
  if (trace == nullptr || get_accessors == nullptr || set_caching_policy == nullptr ||
      space == nullptr || !redirect_imports(handle)) {
    return false;
  }
  get_accessors(*space)->access_mem = access_memory;
  // The shared cache's lock is held while objects are looked up. The borrowed ones remain.
  set_caching_policy(*space, UNW_CACHE_NONE);
  library_backtrace = trace;
  return true;
}

int backtrace(void** returns, int capacity) {
  readable_page = 0;
  if (!borrow_cache()) return 0;
  const int count = library_backtrace(returns, capacity);
  caches[last_borrowed].lock.unlock();
  return count;
}

void forget_frames() { ++generation; }

}  // namespace peakgate::probe::unwinder
