#include "probe/patching.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace peakgate::probe {
namespace {

template <typename T>
T* at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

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

bool write_pointer(std::uintptr_t place, std::uintptr_t value) {
  const int protection = read_only_protection(place);
  void* page = at<void>(page_of(place));
  if (protection != 0 && mprotect(page, getpagesize(), protection | PROT_WRITE) != 0) return false;
  __atomic_store_n(at<std::uintptr_t>(place), value, __ATOMIC_RELEASE);
  if (protection != 0) mprotect(page, getpagesize(), protection);
  return true;
}

LibraryImports::LibraryImports(void* handle) {
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map_));
}

const Elf64_Phdr* LibraryImports::segment(std::uint32_t type) const {
  // A shared library is linked at address 0, with its headers first.
  const auto* header = at<const Elf64_Ehdr>(map_->l_addr);
  const std::span segments(at<const Elf64_Phdr>(map_->l_addr + header->e_phoff), header->e_phnum);
  for (const Elf64_Phdr& candidate : segments) {
    if (candidate.p_type == type) return &candidate;
  }
  return nullptr;
}

std::uintptr_t LibraryImports::dynamic_value(std::int64_t tag) const {
  // The loader has made the addresses among these absolute.
  for (const Elf64_Dyn* entry = map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

std::span<const Elf64_Rela> LibraryImports::relocations(std::int64_t table,
                                                        std::int64_t size) const {
  return {at<const Elf64_Rela>(dynamic_value(table)), dynamic_value(size) / sizeof(Elf64_Rela)};
}

bool LibraryImports::redirect_to(const char* name, std::uintptr_t replacement) const {
  const auto* symbols = at<const Elf64_Sym>(dynamic_value(DT_SYMTAB));
  const auto* names = at<const char>(dynamic_value(DT_STRTAB));
  bool redirected = false;
  for (const auto table : {relocations(DT_JMPREL, DT_PLTRELSZ), relocations(DT_RELA, DT_RELASZ)}) {
    for (const Elf64_Rela& relocation : table) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      if (std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, name) != 0) continue;
      if (!write_pointer(map_->l_addr + relocation.r_offset, replacement)) return false;
      redirected = true;
    }
  }
  return redirected;
}

}  // namespace peakgate::probe
