#include "probe/sites/loaded_objects.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <span>

namespace peakgate::probe::loaded_objects {
namespace {

/// glibc's `struct dl_find_object`, which older headers lack.
struct FoundObject {
  std::uint64_t flags;
  std::uintptr_t begin;
  std::uintptr_t end;
  const link_map* map;
  std::uintptr_t unwind_index;
  std::array<std::uint64_t, 7> reserved;
};
using FindObject = int(std::uintptr_t address, FoundObject* found);

constinit FindObject* find_without_lock = nullptr;
constinit std::array<char, PATH_MAX> program_path{};

/// The loader has no name for the main program.
const char* path_of(const char* name) {
  return name == nullptr || name[0] == '\0' ? program_path.data() : name;
}

struct Search {
  std::uintptr_t address;
  Object* result;
};

int match_object(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  const Search& search = *static_cast<Search*>(data);
  Object object{path_of(info->dlpi_name), info->dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const std::uintptr_t begin = object.base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) object.unwind_index = begin;
    if (segment.p_type == PT_LOAD && search.address - begin < segment.p_memsz) {
      object.begin = begin;
      object.end = begin + segment.p_memsz;
    }
  }
  if (object.end == 0) return 0;
  *search.result = object;
  return 1;
}

}  // namespace

void start() {
  if (readlink("/proc/self/exe", program_path.data(), program_path.size() - 1) < 0) {
    program_path[0] = '\0';
  }
  find_without_lock = reinterpret_cast<FindObject*>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
  dlerror();
}

bool find(std::uintptr_t address, Object& object) {
  if (find_without_lock == nullptr) {
    Search search{address, &object};
    return dl_iterate_phdr(match_object, &search) != 0;
  }
  FoundObject found{};
  if (find_without_lock(address, &found) != 0 || found.map == nullptr) return false;
  object = {path_of(found.map->l_name), found.map->l_addr, found.begin, found.end,
            found.unwind_index};
  return true;
}

}  // namespace peakgate::probe::loaded_objects
