// The file system as the program sees it: the real one, with the program's changes laid over it.
#pragma once

#include <dirent.h>

#include <string>
#include <vector>

#include "shield/name_tree.h"
#include "shield/resolver.h"
#include "shield/store.h"

namespace peakgate::shield {

/// Each operation fails as the system call would, by fail(). None changes a protected file.
class Overlay {
 public:
  struct Entry {
    std::string name;
    ino_t inode = 0;
    unsigned char type = DT_UNKNOWN;
  };

  /// All paths are canonical.
  Overlay(Store store, std::vector<std::string> writable);

  [[nodiscard]] const Resolver& resolver() const { return resolver_; }
  [[nodiscard]] const NameTree& names() const { return names_; }
  Store& store() { return store_; }

  /// The real path at which the program may make a new file, folder or socket of that name. Two
  /// that race for a name get the same path, so the kernel lets only one of them win.
  std::string reserve(const Place& place, bool is_socket = false);

  /// The real path at which the program may change a regular file, which is first copied if it is
  /// protected. With `empty`, the content will not be needed.
  std::string make_changeable(const Place& place, bool empty);

  void remove(const Place& place, bool is_folder);
  void rename(const Place& from, const Place& to, unsigned flags);
  void link(const Place& from, const Place& to);
  void symlink(const std::string& text, const Place& place);

  /// With "." and "..".
  [[nodiscard]] std::vector<Entry> list(const Place& folder) const;

  /// The regular files that the program has written and still has, the largest first. Shared memory
  /// and Python's cached bytecode are left out.
  [[nodiscard]] std::vector<std::string> written() const;

 private:
  void require_changeable_name(const Place& place) const;
  void require_free_name(const Place& place) const;
  void require_replaceable(const Place& place, bool by_folder) const;
  void drop(const std::string& seen);
  void add(const std::string& seen, const std::string& real);
  void move_across(const Place& from, const Place& to);

  Store store_;
  NameTree names_;
  Resolver resolver_;
};

/// Fails unless something is there.
void require_existing(const Place& place);

}  // namespace peakgate::shield
