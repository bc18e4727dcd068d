#include "probe/python/interpreter_memory.h"

#include <link.h>
#include <malloc.h>

#include <cstdint>
#include <string_view>

#include "probe/python/python_api.h"
#include "probe/sites/readable.h"

namespace peakgate::probe::python {
namespace {

/// The variables of the program or library that has the interpreter.
Memory static_data() {
  Memory found;
  const auto look = [](dl_phdr_info* module, std::size_t /*size*/, void* result) {
    const auto none = reinterpret_cast<std::uintptr_t>(api.none);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const std::uintptr_t first = (module->dlpi_addr + segment.p_vaddr) & ~(sizeof(void*) - 1);
      if (segment.p_type != PT_LOAD || none - first >= segment.p_memsz) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      *static_cast<Memory*>(result) = {reinterpret_cast<int*>(first),
                                       segment.p_memsz / sizeof(int)};
    }
    return 0;
  };
  dl_iterate_phdr(look, &found);
  return found;
}

/// The checking allocator of `-X dev` puts a header between the start of malloc's block and its
/// own.
std::size_t usable_bytes_of_raw_block(void* block) {
  constexpr std::size_t kHeaderBytes = 16;
  constexpr std::string_view kEndOfHeader = "r\xfd\xfd\xfd\xfd\xfd\xfd\xfd";
  char* const start = static_cast<char*>(block);
  const char* const before = start - kEndOfHeader.size();
  const bool has_header = is_readable(reinterpret_cast<std::uintptr_t>(before)) &&
                          std::string_view(before, kEndOfHeader.size()) == kEndOfHeader;
  const std::size_t header = has_header ? kHeaderBytes : 0;
  return malloc_usable_size(start - header) - header;
}

}  // namespace

std::array<Memory, 2> interpreter_memory() {
  const Memory data = static_data();
  // Before 3.11 the interpreter is not static.
  auto* interpreter = static_cast<int*>(api.PyInterpreterState_Main());
  if (interpreter >= data.data() && interpreter < data.data() + data.size()) return {data};
  return {data, {interpreter, usable_bytes_of_raw_block(interpreter) / sizeof(int)}};
}

}  // namespace peakgate::probe::python
