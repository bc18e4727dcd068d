#include "runner/symbol_table.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>

namespace peakgate {

SymbolTable::SymbolTable(const ElfFile& file) : file_(&file) {
  std::optional<GElf_Shdr> table = file.find_section(SHT_SYMTAB);
  if (!table) table = file.find_section(SHT_DYNSYM);
  if (!table) return;
  names_ = file.section(table->sh_link).value_or(GElf_Shdr{});
  read_functions(*table);
  // Of several names for one address the last is used, and a table has its global ones last.
  std::ranges::stable_sort(
      functions_, [](const Function& a, const Function& b) { return a.address < b.address; });
}

void SymbolTable::read_functions(const GElf_Shdr& table) {
  std::vector<Elf64_Sym> buffer(4096);
  for (std::uint64_t done = 0; done < table.sh_size;) {
    const std::size_t bytes =
        file_->read(table.sh_offset + done, std::as_writable_bytes(std::span(buffer)));
    const std::size_t count = std::min(bytes, table.sh_size - done) / sizeof(Elf64_Sym);
    if (count == 0) return;
    for (const Elf64_Sym& symbol : std::span(buffer).first(count)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
          symbol.st_size != 0) {
        functions_.push_back(
            {symbol.st_value, static_cast<std::uint32_t>(symbol.st_size), symbol.st_name});
      }
    }
    done += count * sizeof(Elf64_Sym);
  }
}

std::string SymbolTable::name_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::address);
  if (after == functions_.begin()) return {};
  const Function& function = *std::prev(after);
  if (address - function.address >= function.size) return {};

  std::string name;
  std::array<char, 1024> buffer{};
  while (function.name + name.size() < names_.sh_size) {
    const std::size_t count = file_->read(names_.sh_offset + function.name + name.size(),
                                          std::as_writable_bytes(std::span(buffer)));
    const std::string_view part(buffer.data(), count);
    const std::size_t end = part.find('\0');
    name += part.substr(0, end);
    if (count == 0 || end != std::string_view::npos) break;
  }
  return name;
}

}  // namespace peakgate
