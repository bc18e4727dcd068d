#pragma once

#include <gelf.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace peakgate {

/// An open 64-bit ELF file. One that is missing, or is something else, behaves as if it were empty.
class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  /// Null for an empty one.
  [[nodiscard]] Elf* elf() const { return elf_; }

  [[nodiscard]] std::optional<GElf_Shdr> section(std::size_t index) const;
  [[nodiscard]] std::optional<GElf_Shdr> find_section(std::uint32_t type) const;

  /// Returns how many bytes there were. Unlike libelf's mapping, this leaves nothing resident.
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<std::byte> bytes) const;

  /// The path of the file that .gnu_debuglink names, if it is there and of the same build.
  [[nodiscard]] std::filesystem::path separate_debug_file() const;

 private:
  [[nodiscard]] std::uint32_t checksum() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  Elf* elf_ = nullptr;
};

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
