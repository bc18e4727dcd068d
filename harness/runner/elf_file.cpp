#include "runner/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>
#include <system_error>
#include <vector>

namespace peakgate {
namespace {

namespace fs = std::filesystem;

std::string_view build_id(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  if (size <= 0) return {};
  return {static_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

}  // namespace

ElfFile::ElfFile(const fs::path& path) {
  std::error_code error;
  path_ = fs::canonical(path, error);
  if (error || !fs::is_regular_file(path_, error)) return;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) return;
  elf_version(EV_CURRENT);
  elf_ = elf_begin(descriptor_, ELF_C_READ_MMAP, nullptr);
  if (gelf_getclass(elf_) != ELFCLASS64) {
    elf_end(elf_);
    elf_ = nullptr;
  }
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<GElf_Shdr> ElfFile::section(std::size_t index) const {
  GElf_Shdr header;
  if (gelf_getshdr(elf_getscn(elf_, index), &header) == nullptr) return std::nullopt;
  return header;
}

std::optional<GElf_Shdr> ElfFile::find_section(std::uint32_t type) const {
  for (std::size_t index = 1;; ++index) {
    const std::optional<GElf_Shdr> header = section(index);
    if (!header || header->sh_type == type) return header;
  }
}

std::size_t ElfFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  return count > 0 ? count : 0;
}

std::uint32_t ElfFile::checksum() const {
  std::vector<std::byte> buffer(1 << 16);
  uLong crc = 0;
  std::uint64_t offset = 0;
  while (const std::size_t count = read(offset, buffer)) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(buffer.data()), count);
    offset += count;
  }
  return crc;
}

fs::path ElfFile::separate_debug_file() const {
  GElf_Word crc = 0;
  const char* name = elf_ == nullptr ? nullptr : dwelf_elf_gnu_debuglink(elf_, &crc);
  if (name == nullptr) return {};
  const std::string_view id = build_id(elf_);
  const fs::path folder = path_.parent_path();
  for (const fs::path& place :
       {folder, folder / ".debug", "/usr/lib/debug" / folder.relative_path()}) {
    const ElfFile candidate(place / name);
    if (candidate.elf_ == nullptr || candidate.path_ == path_) continue;
    if (id.empty() ? candidate.checksum() == crc : build_id(candidate.elf_) == id) {
      return candidate.path_;
    }
  }
  return {};
}

SymbolTable::SymbolTable(const ElfFile& file) : file_(&file) {
  std::optional<GElf_Shdr> table = file.find_section(SHT_SYMTAB);
  if (!table) table = file.find_section(SHT_DYNSYM);
  if (!table) return;
  names_ = file.section(table->sh_link).value_or(GElf_Shdr{});
  read_functions(*table);
  // Of several names for one address the last is used, and a table has its global ones last.
  std::ranges::stable_sort(functions_, {}, &Function::address);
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
