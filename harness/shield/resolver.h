// Follows a path as the kernel would, if the program's changes were real.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "shield/name_tree.h"
#include "shield/store.h"

namespace peakgate::shield {

/// Where a path leads.
struct Place {
  enum class Kind : std::uint8_t {
    kProtected,  // It was there before the run, or is a free name beside such files.
    kOwn,        // In the store.
    kWritable,   // Changes to it are real.
  };

  std::string seen;  // Empty for what only a descriptor leads to, such as a pipe.
  std::string real;  // Empty for a deleted name.
  Kind kind = Kind::kProtected;
  mode_t type = 0;           // The bits of S_IFMT; 0 if nothing is there.
  int error = 0;             // Why the path could not be followed to its last name.
  bool is_diverted = false;  // The kernel would follow the path to somewhere else.
  bool ends_in_slash = false;
  bool ends_in_dots = false;

  [[nodiscard]] bool exists() const { return type != 0; }
};

class Resolver {
 public:
  Resolver(const NameTree& names, const Store& store, std::vector<std::string> writable)
      : names_(names), store_(store), writable_(std::move(writable)) {}

  /// As that thread's call with a folder's descriptor or AT_FDCWD. An empty path is the descriptor
  /// itself. `follow` is about a link at the path's end.
  [[nodiscard]] Place resolve(pid_t thread, int folder, const std::string& path, bool follow) const;

  /// A seen path with no link before its last name.
  [[nodiscard]] Place at(const std::string& seen) const;

 private:
  [[nodiscard]] std::optional<Place> in_known_folder(const std::string& path) const;
  [[nodiscard]] Place walk(pid_t thread, int folder, const std::string& path, bool follow) const;
  [[nodiscard]] Place behind(const std::string& link) const;
  [[nodiscard]] Place step(const Place& folder, std::string_view name) const;
  void follow_link(pid_t thread, Place& place, std::string& rest) const;

  const NameTree& names_;
  const Store& store_;
  std::vector<std::string> writable_;
  /// Protected folders that were reached with no link on the way, and lie where they seem to.
  mutable std::unordered_set<std::string> known_folders_;
};

/// Whether a link of that path leads to an open file, whatever its text says.
bool is_process_link(const std::string& path);

}  // namespace peakgate::shield
