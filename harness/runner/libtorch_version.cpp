#include "runner/libtorch_version.h"

#include <fstream>
#include <sstream>

namespace peakgate {
namespace {

/// The digits and dots that come first after `label`.
std::string number_after(const std::string& text, const std::string& label) {
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return "";
  const std::size_t first = text.find_first_of("0123456789", found + label.size());
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_first_not_of("0123456789.", first) - first);
}

std::string content_of(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

}  // namespace

std::string libtorch_version(const std::filesystem::path& libc10) {
  if (libc10.empty()) return "";
  const std::filesystem::path root = libc10.parent_path() / "..";
  for (const char* header : {"headeronly/version.h", "csrc/api/include/torch/version.h"}) {
    const std::string text = content_of(root / "include/torch" / header);
    const auto part = [&](const std::string& name) {
      return number_after(text, "#define TORCH_VERSION_" + name);
    };
    if (!part("MAJOR").empty()) return part("MAJOR") + "." + part("MINOR") + "." + part("PATCH");
  }
  return number_after(content_of(root / "version.py"), "__version__ =");
}

}  // namespace peakgate
