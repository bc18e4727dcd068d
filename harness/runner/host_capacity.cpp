#include "runner/host_capacity.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr Bytes kNoLimit = INT64_MAX;

struct Mount {
  fs::path cgroup;  // The one that it shows: in a container, seldom the hierarchy's root.
  fs::path folder;
  bool is_version_2 = false;
};

bool lists_memory(const std::string& controllers) {
  return ("," + controllers + ",").find(",memory,") != std::string::npos;
}

/// The kernel writes a space in a mount's path as \040.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), {}, 8)));
  }
  return path;
}

std::vector<Mount> memory_mounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    // ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS
    std::istringstream text(line);
    const std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 6 || words.end() - dash < 3) continue;
    if (dash[1] == "cgroup2" || (dash[1] == "cgroup" && lists_memory(words.back()))) {
      mounts.push_back({unescaped(words[3]), root / fs::path(unescaped(words[4])).relative_path(),
                        dash[1] == "cgroup2"});
    }
  }
  return mounts;
}

std::optional<fs::path> own_cgroup(const fs::path& root, bool is_version_2) {
  std::ifstream table(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(table, id, ':') &&
                                          std::getline(table, controllers, ':') &&
                                          std::getline(table, path);) {
    if (is_version_2 ? controllers.empty() : lists_memory(controllers)) return path;
  }
  return std::nullopt;
}

/// The number after `label`, or else the file's first word, which is "max" for no limit.
Bytes limit_in(const fs::path& file, const std::string& label = "") {
  std::ifstream text(file);
  for (std::string word; !label.empty() && text >> word && word != label;) {
  }
  Bytes limit = 0;
  return text >> limit && limit > 0 ? limit : kNoLimit;
}

Bytes limit_of(const fs::path& folder, bool is_version_2) {
  if (is_version_2) return limit_in(folder / "memory.max");
  // The second also knows of cgroups above the mount.
  return std::min(limit_in(folder / "memory.limit_in_bytes"),
                  limit_in(folder / "memory.stat", "hierarchical_memory_limit"));
}

}  // namespace

Bytes host_capacity(Bytes installed, const fs::path& root) {
  Bytes capacity = installed;
  for (const Mount& mount : memory_mounts(root)) {
    const std::optional<fs::path> own = own_cgroup(root, mount.is_version_2);
    const fs::path below = own ? own->lexically_relative(mount.cgroup) : "";
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = mount.folder;
    for (const fs::path& part : "." / below) {
      folder /= part;
      capacity = std::min(capacity, limit_of(folder, mount.is_version_2));
    }
  }
  return capacity;
}

std::int64_t shared_memory_capacity() {
  std::error_code error;
  const std::uintmax_t free = std::filesystem::space("/dev/shm", error).available;
  return error ? 0 : static_cast<std::int64_t>(std::min<std::uintmax_t>(free, 1ULL << 50));
}

}  // namespace peakgate
