// Turns the return addresses that the probe recorded into files, lines and functions.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace peakgate {

struct SourceFrame {
  /// Normalised, and absolute unless the build itself made its folder relative. Empty if unknown.
  std::string file;
  int line = 0;
  std::string function;  ///< As short_function_name gives it. Empty if unknown.
  std::string module;

  bool operator==(const SourceFrame&) const = default;
};

/// Reads only local files, and keeps each module open once it has been asked about. For one thread.
class Symbols {
 public:
  /// Whether the module has debug information. Its symbols are not read for this.
  bool has_lines(const std::string& module_path);

  /// The call that returns to `return_offset`, an address as the module's file gives it, and then
  /// the calls that it was inlined into. Never empty: with no debug information, or a missing or
  /// damaged module, there is one frame with no file.
  std::vector<SourceFrame> frames_at(const std::string& module_path, std::uint64_t return_offset);

 private:
  struct Module;
  Module& module_at(const std::string& path);

  std::map<std::string, std::shared_ptr<Module>> modules_;
};

}  // namespace peakgate
