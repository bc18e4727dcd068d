#include "runner/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <string_view>

#include "runner/function_name.h"

namespace peakgate {
namespace {

/// Deeper than real code nests; it ends the cycles of a damaged file.
constexpr int kDeepest = 256;

bool is_class(int tag) {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

const char* text_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

/// The entry that declares what `entry` defines or is a copy of.
Dwarf_Die declaration_of(Dwarf_Die entry) {
  for (int step = 0; step < kDeepest; ++step) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    if (dwarf_attr(&entry, DW_AT_abstract_origin, &link) == nullptr &&
        dwarf_attr(&entry, DW_AT_specification, &link) == nullptr) {
      break;
    }
    if (dwarf_formref_die(&link, &target) == nullptr) break;
    entry = target;
  }
  return entry;
}

std::string full_path(Dwarf_Die unit, const char* file) {
  if (file == nullptr) return {};
  std::filesystem::path path = file;
  const char* folder = text_of(unit, DW_AT_comp_dir);
  // libdw has put the unit's folder before some names already, which shows if it is relative.
  if (folder != nullptr && !path.native().starts_with(std::string(folder) + '/')) {
    path = folder / path;
  }
  return path.lexically_normal();
}

/// Where the inlined call `call` was written.
SourceFrame place_of_call(Dwarf_Die call) {
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_diecu(&call, &unit, nullptr, nullptr) == nullptr ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr);
  return {full_path(unit, file), static_cast<int>(number_of(call, DW_AT_call_line))};
}

/// `function`, then each call inlined in it that holds `address`, outermost first.
std::vector<Dwarf_Die> calls_at(Dwarf_Die function, Dwarf_Addr address) {
  std::vector<Dwarf_Die> calls{function};
  Dwarf_Die entry;
  for (int status = dwarf_child(&function, &entry); status == 0;) {
    if (dwarf_haspc(&entry, address) == 1) {
      if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine) calls.push_back(entry);
      status = dwarf_child(&entry, &entry);
    } else {
      status = dwarf_siblingof(&entry, &entry);
    }
  }
  return calls;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file)
    : dwarf_(file.elf() == nullptr ? nullptr : dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr),
             dwarf_end) {
  if (!dwarf_) return;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    if (entry.cu != nullptr) add_ranges(entry, unit_ranges_);
  }
  std::ranges::stable_sort(unit_ranges_, {}, &Range::begin);
}

void DebugInfo::add_ranges(Dwarf_Die entry, std::vector<Range>& ranges) {
  Dwarf_Addr base = 0;
  Range range{0, 0, entry};
  for (std::ptrdiff_t next = 0;
       (next = dwarf_ranges(&entry, next, &base, &range.begin, &range.end)) > 0;) {
    // Code that the linker dropped is left at address 0.
    if (range.begin != 0 && range.begin < range.end) ranges.push_back(range);
  }
}

const DebugInfo::Range* DebugInfo::find_range(const std::vector<Range>& ranges,
                                              Dwarf_Addr address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::begin);
  if (after == ranges.begin()) return nullptr;
  // Every unit that had a copy of an inline function claims it, but the linker kept the first's.
  const auto first = std::ranges::lower_bound(ranges, std::prev(after)->begin, {}, &Range::begin);
  const auto found =
      std::find_if(first, after, [&](const Range& range) { return address < range.end; });
  return found == after ? nullptr : &*found;
}

// NOLINTNEXTLINE(misc-no-recursion)
void DebugInfo::index_children(Dwarf_Die parent, Dwarf_Die* scope, int depth, Unit& unit) {
  if (depth > kDeepest) return;
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0;
       status = dwarf_siblingof(&entry, &entry)) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_lexical_block) index_children(entry, scope, depth + 1, unit);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_namespace && !is_class(tag)) continue;
    if (tag == DW_TAG_subprogram) add_ranges(entry, unit.functions);
    // A function with a linkage name needs no scope, and most of a unit's entries are such.
    if (scope != nullptr && dwarf_hasattr(&entry, DW_AT_linkage_name) == 0) {
      unit.scopes.emplace(entry.addr, *scope);
    }
    index_children(entry, &entry, depth + 1, unit);
  }
}

const DebugInfo::Unit& DebugInfo::unit_of(Dwarf_Die entry) {
  const auto [found, is_new] = units_.try_emplace(entry.cu);
  Unit& unit = found->second;
  if (Dwarf_Die root; is_new && dwarf_diecu(&entry, &root, nullptr, nullptr) != nullptr) {
    index_children(root, nullptr, 0, unit);
    std::ranges::stable_sort(unit.functions, {}, &Range::begin);
  }
  return unit;
}

// NOLINTNEXTLINE(misc-no-recursion)
std::string DebugInfo::name_of(Dwarf_Die entry, int depth) {
  if (dwarf_tag(&entry) == DW_TAG_subprogram || dwarf_tag(&entry) == DW_TAG_inlined_subroutine) {
    if (const char* symbol = text_of(entry, DW_AT_linkage_name)) return short_function_name(symbol);
  }
  // GCC gives no linkage name to a function that is private to its file, as lambdas are.
  Dwarf_Die declaration = declaration_of(entry);
  const char* own_name = text_of(declaration, DW_AT_name);
  std::string name = own_name == nullptr ? "" : own_name;
  if (is_class(dwarf_tag(&declaration)) && (name.empty() || name.starts_with("<lambda"))) {
    name = "{lambda}";
  }
  const Unit& unit = unit_of(declaration);
  const auto scope = unit.scopes.find(declaration.addr);
  if (scope != unit.scopes.end() && depth < kDeepest) {
    const std::string outer = name_of(scope->second, depth + 1);
    name = outer.empty() || name.empty() ? outer + name : outer + "::" + name;
  }
  return depth == 0 ? short_function_name(name) : name;
}

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address) {
  const Range* unit_range = find_range(unit_ranges_, address);
  if (unit_range == nullptr) return {};
  Dwarf_Die unit = unit_range->entry;
  std::vector<SourceFrame> frames(1);
  if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address)) {
    frames[0].file = full_path(unit, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &frames[0].line);
  }

  // With -gsplit-dwarf, all but the lines is in another file.
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  const Range* function =
      find_range(unit_of(split.cu != nullptr ? split : unit).functions, address);
  if (function == nullptr) return frames;
  for (std::vector<Dwarf_Die> calls = calls_at(function->entry, address); !calls.empty();
       calls.pop_back()) {
    frames.back().function = name_of(calls.back());
    if (calls.size() > 1) frames.push_back(place_of_call(calls.back()));
  }
  return frames;
}

}  // namespace peakgate
