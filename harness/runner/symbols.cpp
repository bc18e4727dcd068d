#include "runner/symbols.h"

#include "runner/debug_info.h"
#include "runner/elf_file.h"
#include "runner/function_name.h"
#include "runner/symbol_table.h"

namespace peakgate {

struct Symbols::Module {
  explicit Module(const std::string& path)
      : file(path),
        debug_file(file.separate_debug_file()),
        symbols(debug_file.find_section(SHT_SYMTAB) ? debug_file : file),
        debug_info(debug_file.elf() != nullptr ? debug_file : file) {}

  ElfFile file;
  ElfFile debug_file;
  SymbolTable symbols;
  DebugInfo debug_info;
};

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

std::vector<SourceFrame> Symbols::frames_at(const std::string& module_path,
                                            std::uint64_t return_offset) {
  std::unique_ptr<Module>& module = modules_[module_path];
  if (!module) module = std::make_unique<Module>(module_path);

  // The return address itself may be on the next line, or in the next function.
  const std::uint64_t call = return_offset - 1;
  std::vector<SourceFrame> frames = module->debug_info.frames_at(call);
  if (frames.empty()) frames.emplace_back();
  // The symbol has the function's scopes even where brief debug information leaves them out.
  if (const std::string symbol = module->symbols.name_at(call); !symbol.empty()) {
    frames.back().function = short_function_name(symbol);
  }
  for (SourceFrame& frame : frames) frame.module = module_path;
  return frames;
}

}  // namespace peakgate
