#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runner/elf_file.h"
#include "runner/symbols.h"

namespace peakgate {

/// A file's DWARF. A compilation unit is read once, when an address first falls in it.
///
/// It keeps its own indexes, since libdw's miss units that Clang compiled and GCC's lambdas. It
/// does not use libdwfl, which can ask a server for debug files.
class DebugInfo {
 public:
  /// `file` must outlive this.
  explicit DebugInfo(const ElfFile& file);

  [[nodiscard]] bool is_empty() const { return unit_ranges_.empty(); }

  /// The frames of the instruction at `address`, innermost first and without their module.
  std::vector<SourceFrame> frames_at(std::uint64_t address);

 private:
  struct Range {
    Dwarf_Addr begin;
    Dwarf_Addr end;
    Dwarf_Die entry;
  };
  struct Unit {
    std::vector<Range> functions;
    /// For the address of a function's or a scope's entry, the scope that declares it.
    std::map<const void*, Dwarf_Die> scopes;
  };

  static void add_ranges(Dwarf_Die entry, std::vector<Range>& ranges);
  static const Range* find_range(const std::vector<Range>& ranges, Dwarf_Addr address);
  static void index_children(Dwarf_Die parent, Dwarf_Die* scope, int depth, Unit& unit);
  const Unit& unit_of(Dwarf_Die entry);
  std::string name_of(Dwarf_Die entry, int depth = 0);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::vector<Range> unit_ranges_;
  std::map<const Dwarf_CU*, Unit> units_;
};

}  // namespace peakgate
