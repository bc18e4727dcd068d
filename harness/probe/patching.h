// Changes the pointers in the tables of a program or library that is loaded.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>

namespace peakgate::probe {

/// Stores a pointer in a loaded object's data, even where the loader has made that read-only.
/// False if the kernel refuses.
[[nodiscard]] bool write_pointer(std::uintptr_t place, std::uintptr_t value);

/// Changes where one loaded library's calls to other libraries go, for that library alone.
class LibraryImports {
 public:
  /// `handle` is from dlopen.
  explicit LibraryImports(void* handle);

  /// False if the library does not import `name`, or its table cannot be written.
  template <typename Function>
  bool redirect(const char* name, Function* replacement) const {
    return redirect_to(name, reinterpret_cast<std::uintptr_t>(replacement));
  }

  /// The library's first segment of this type, or null.
  [[nodiscard]] const Elf64_Phdr* segment(std::uint32_t type) const;

 private:
  bool redirect_to(const char* name, std::uintptr_t replacement) const;
  [[nodiscard]] std::uintptr_t dynamic_value(std::int64_t tag) const;
  [[nodiscard]] std::span<const Elf64_Rela> relocations(std::int64_t table,
                                                        std::int64_t size) const;

  link_map* map_ = nullptr;
};

}  // namespace peakgate::probe
