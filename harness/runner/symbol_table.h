#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/elf_file.h"

namespace peakgate {

/// A file's functions by address. Their names, 80 MB in LibTorch, stay on disk until asked for.
class SymbolTable {
 public:
  /// Uses the exported symbols if the file is stripped. `file` must outlive this.
  explicit SymbolTable(const ElfFile& file);

  /// The symbol whose extent holds `address`, or empty: the nearest one may be another function.
  [[nodiscard]] std::string name_at(std::uint64_t address) const;

 private:
  struct Function {
    std::uint64_t address;
    std::uint32_t size;
    std::uint32_t name;
  };

  void read_functions(const GElf_Shdr& table);

  const ElfFile* file_;
  GElf_Shdr names_{};
  std::vector<Function> functions_;
};

}  // namespace peakgate
