#include "shield/scripts.h"

#include <fstream>

#include "shield/overlay.h"
#include "shield/paths.h"

namespace peakgate::shield {
namespace {

// As in the kernel.
constexpr std::size_t kLongestLine = 256;
constexpr int kMostInterpreters = 4;

/// The interpreter, and its one argument if it has any. None unless it is a script that may be run.
std::vector<std::string> first_line_of(const Place& file) {
  constexpr const char* kBlank = " \t";
  if (!S_ISREG(file.type) || access(file.real.c_str(), X_OK) != 0) return {};
  std::string line(kLongestLine, '\0');
  std::ifstream(file.real).read(line.data(), kLongestLine - 1);
  if (!line.starts_with("#!")) return {};
  line.erase(line.find_first_of(std::string_view("\n\0", 2)));
  line.erase(line.find_last_not_of(kBlank) + 1);
  line.erase(0, line.find_first_not_of(kBlank, 2));
  if (line.empty()) return {};
  const std::size_t gap = line.find_first_of(kBlank);
  if (gap == std::string::npos) return {line};
  return {line.substr(0, gap), line.substr(line.find_first_not_of(kBlank, gap))};
}

}  // namespace

Launcher launcher_of(Place program, const std::string& path,
                     const std::function<Place(const std::string&)>& resolve) {
  Launcher launcher{.is_diverted = program.is_diverted};
  for (int count = 0; count < kMostInterpreters; ++count) {
    const std::vector<std::string> line = first_line_of(program);
    if (line.empty()) break;
    if (count == 0) launcher.words = {path};
    launcher.words.insert(launcher.words.begin(), line.begin(), line.end());
    program = resolve(line.front());
    require_existing(program);
    launcher.is_diverted |= program.is_diverted;
  }
  launcher.real = program.real;
  return launcher;
}

}  // namespace peakgate::shield
