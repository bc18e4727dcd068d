#include "probe/sites/unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "probe/sites/library_imports.h"
#include "probe/sites/loaded_objects.h"
#include "probe/sites/readable.h"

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

bool redirect_imports(void* handle, unwinder_caches::Account* account) {
  const LibraryImports imports(handle);
  if (!imports.redirect("dl_iterate_phdr", offer_object)) return false;
  imports.redirect("pipe2", refuse_pipe);
  unwinder_caches::take_over(imports, account);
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

bool load(const char* library, unwinder_caches::Account* account) {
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
      space == nullptr || !redirect_imports(handle, account)) {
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
  const unwinder_caches::Loan loan;
  return loan ? library_backtrace(returns, capacity) : 0;
}

}  // namespace peakgate::probe::unwinder
