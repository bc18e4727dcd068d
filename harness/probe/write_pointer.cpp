#include "probe/write_pointer.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace peakgate::probe {
namespace {

std::uintptr_t page_of(std::uintptr_t address) {
  return address & ~(static_cast<std::uintptr_t>(getpagesize()) - 1);
}

/// The page's own protection if that forbids writing, or else 0.
int read_only_protection(std::uintptr_t place) {
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    const std::uintptr_t address = *static_cast<std::uintptr_t*>(wanted);
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
      const std::uintptr_t end = begin + segment.p_memsz;
      if (segment.p_type == PT_GNU_RELRO && address >= page_of(begin) && address < page_of(end)) {
        return PROT_READ;
      }
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && address >= begin &&
          address < end) {
        return (segment.p_flags & PF_X) != 0 ? PROT_READ | PROT_EXEC : PROT_READ;
      }
    }
    return 0;
  };
  return dl_iterate_phdr(look, &place);
}

}  // namespace

// NOLINTBEGIN(performance-no-int-to-ptr)
bool write_pointer(std::uintptr_t place, std::uintptr_t value) {
  const int protection = read_only_protection(place);
  void* page = reinterpret_cast<void*>(page_of(place));
  if (protection != 0 && mprotect(page, getpagesize(), protection | PROT_WRITE) != 0) return false;
  __atomic_store_n(reinterpret_cast<std::uintptr_t*>(place), value, __ATOMIC_RELEASE);
  if (protection != 0) mprotect(page, getpagesize(), protection);
  return true;
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace peakgate::probe
