#include "runner/symbols.h"

#include <sys/stat.h>

#include <optional>
#include <tuple>

#include "runner/debug_info.h"
#include "runner/elf_file.h"
#include "runner/function_name.h"

namespace peakgate {

struct Symbols::Module {
  explicit Module(const std::string& path)
      : file(path),
        debug_file(file.separate_debug_file()),
        debug_info(debug_file.elf() != nullptr ? debug_file : file) {}

  const SymbolTable& symbols() {
    if (!table) table.emplace(debug_file.find_section(SHT_SYMTAB) ? debug_file : file);
    return *table;
  }

  ElfFile file;
  ElfFile debug_file;
  DebugInfo debug_info;
  std::optional<SymbolTable> table;
};

Symbols::Module& Symbols::module_at(const std::string& path) {
  std::shared_ptr<Module>& module = modules_[path];
  if (module) return *module;
  // Runs of one program share what has been read, for as long as the file is the same.
  using Identity = std::tuple<std::string, ino_t, time_t, std::int64_t>;
  static std::map<Identity, std::weak_ptr<Module>> shared;
  struct stat status{};
  stat(path.c_str(), &status);
  auto& known = shared[{path, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}];
  module = known.lock();
  if (!module) known = module = std::make_shared<Module>(path);
  return *module;
}

bool Symbols::has_lines(const std::string& module_path) {
  return !module_at(module_path).debug_info.is_empty();
}

std::vector<SourceFrame> Symbols::frames_at(const std::string& module_path,
                                            std::uint64_t return_offset) {
  Module& module = module_at(module_path);
  // The return address itself may be on the next line, or in the next function.
  const std::uint64_t call = return_offset - 1;
  std::vector<SourceFrame> frames = module.debug_info.frames_at(call);
  if (frames.empty()) frames.emplace_back();
  // The symbol has the function's scopes even where brief debug information leaves them out.
  if (const std::string symbol = module.symbols().name_at(call); !symbol.empty()) {
    frames.back().function = short_function_name(symbol);
  }
  for (SourceFrame& frame : frames) frame.module = module_path;
  return frames;
}

}  // namespace peakgate
