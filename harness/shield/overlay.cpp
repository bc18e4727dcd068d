#include "shield/overlay.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdio>

#include "shield/paths.h"

namespace peakgate::shield {
namespace {

bool is_writable(const Place& place) { return place.kind == Place::Kind::kWritable; }

}  // namespace

void require_existing(const Place& place) {
  if (place.error != 0) fail(place.error);
  if (!place.exists()) fail(ENOENT);
  if (place.ends_in_slash && !S_ISDIR(place.type)) fail(ENOTDIR);
}

Overlay::Overlay(Store store, std::vector<std::string> writable)
    : store_(std::move(store)), resolver_(names_, store_, std::move(writable)) {
  // So that their listings come from here, which leaves the store out.
  for (const std::string& folder : {store_.disk(), store_.memory()}) {
    names_.mark_changed(parent_of(folder));
  }
}

/// What the user may not do in a real run fails here too.
void Overlay::require_changeable_name(const Place& place) const {
  if (place.seen.empty()) fail(ENOENT);
  if (place.seen == "/" || store_.holds(place.seen)) fail(EBUSY);
  checked(access(names_.real_of(parent_of(place.seen)).c_str(), W_OK | X_OK));
}

void Overlay::require_free_name(const Place& place) const {
  if (place.error != 0) fail(place.error);
  if (place.exists()) fail(EEXIST);
  if (name_of(place.seen).size() > NAME_MAX) fail(ENAMETOOLONG);
  require_changeable_name(place);
}

void Overlay::require_replaceable(const Place& place, bool by_folder) const {
  if (S_ISDIR(place.type) != by_folder) fail(by_folder ? ENOTDIR : EISDIR);
  require_changeable_name(place);
  if (by_folder && list(place).size() > 2) fail(ENOTEMPTY);
}

void Overlay::drop(const std::string& seen) {
  const std::unique_ptr<NameTree::Node> node = names_.take(seen);
  if (store_.holds(node->real)) store_.discard(node->real);
  names_.forget(*node);
  names_.mark_changed(parent_of(seen));
}

void Overlay::add(const std::string& seen, const std::string& real) {
  names_.point(seen, real);
  names_.mark_changed(parent_of(seen));
}

std::string Overlay::reserve(const Place& place, bool is_socket) {
  require_free_name(place);
  if (is_writable(place)) return place.real;
  if (place.kind == Place::Kind::kOwn && names_.find(place.seen) != nullptr) return place.real;
  // A socket's path must be short, which TMPDIR need not be.
  std::string real = is_socket ? store_.fresh_in(store_.memory()) : store_.fresh(place.seen);
  add(place.seen, real);
  return real;
}

std::string Overlay::make_changeable(const Place& place, bool empty) {
  if (place.kind != Place::Kind::kProtected) return place.real;
  if (place.seen.empty()) fail(EROFS);
  std::string real = store_.fresh(place.seen);
  copy_file(place.real, real, empty);
  add(place.seen, real);
  return real;
}

void Overlay::remove(const Place& place, bool is_folder) {
  require_existing(place);
  if (place.ends_in_dots) fail(is_folder ? EINVAL : EISDIR);
  if (is_writable(place)) {
    checked(unlinkat(AT_FDCWD, place.real.c_str(), is_folder ? AT_REMOVEDIR : 0));
    return;
  }
  require_replaceable(place, is_folder);
  drop(place.seen);
}

/// A file enters or leaves a writable folder. A folder cannot, as between two disks.
void Overlay::move_across(const Place& from, const Place& to) {
  if (!S_ISREG(from.type)) fail(EXDEV);
  if (is_writable(from)) {
    const std::string real = store_.fresh(to.seen);
    copy_file(from.real, real, /*empty=*/false);
    checked(unlink(from.real.c_str()));
    if (to.exists()) drop(to.seen);
    return add(to.seen, real);
  }
  const std::string part = joined(parent_of(to.real), fmt::format(".peakgate-{}", getpid()));
  copy_file(from.real, part, /*empty=*/false);
  if (std::rename(part.c_str(), to.real.c_str()) != 0) {
    const int error = errno;
    unlink(part.c_str());
    fail(error);
  }
  drop(from.seen);
}

void Overlay::rename(const Place& from, const Place& to, unsigned flags) {
  if (from.error == 0 && to.error != 0) fail(to.error);
  require_existing(from);
  if (from.ends_in_dots || to.ends_in_dots) fail(EBUSY);
  if (from.seen.empty() || to.seen.empty()) fail(ENOENT);
  if (to.ends_in_slash && !S_ISDIR(from.type)) fail(ENOTDIR);
  if (is_writable(from) && is_writable(to)) {
    checked(syscall(SYS_renameat2, AT_FDCWD, from.real.c_str(), AT_FDCWD, to.real.c_str(), flags));
    return;
  }
  const bool exchanges = flags == RENAME_EXCHANGE;
  if (flags != 0 && flags != RENAME_NOREPLACE && !exchanges) fail(EINVAL);
  if (flags == RENAME_NOREPLACE && to.exists()) fail(EEXIST);
  if (exchanges) require_existing(to);
  if (from.seen == to.seen) return;
  if (is_within(to.seen, from.seen)) fail(EINVAL);
  if (is_within(from.seen, to.seen)) fail(exchanges ? EINVAL : ENOTEMPTY);
  require_changeable_name(from);
  const bool crosses = is_writable(from) != is_writable(to);
  if (exchanges) {
    require_changeable_name(to);
    if (crosses) fail(EXDEV);
  } else if (to.exists()) {
    require_replaceable(to, S_ISDIR(from.type));
  } else {
    require_free_name(to);
  }
  if (crosses) return move_across(from, to);

  std::unique_ptr<NameTree::Node> moved = names_.take(from.seen);
  if (exchanges) {
    names_.put(from.seen, names_.take(to.seen));
  } else if (to.exists() || names_.find(to.seen) != nullptr) {
    drop(to.seen);
  }
  names_.put(to.seen, std::move(moved));
  names_.mark_changed(parent_of(from.seen));
  names_.mark_changed(parent_of(to.seen));
}

void Overlay::link(const Place& from, const Place& to) {
  require_existing(from);
  require_free_name(to);
  if (S_ISDIR(from.type)) fail(EPERM);
  // A second name, on the other side, would be a way to change a file that must not be changed.
  if (!from.seen.empty() && is_writable(from) != is_writable(to)) fail(EXDEV);
  if (from.kind == Place::Kind::kProtected && S_ISLNK(from.type)) {
    return symlink(link_text(from.real), to);
  }
  if (from.kind == Place::Kind::kProtected && !S_ISREG(from.type)) fail(EPERM);
  const std::string source = make_changeable(from, /*empty=*/false);
  const std::string real = is_writable(to) ? to.real : store_.fresh(to.seen);
  const int follow = from.seen.empty() ? AT_SYMLINK_FOLLOW : 0;
  checked(linkat(AT_FDCWD, source.c_str(), AT_FDCWD, real.c_str(), follow));
  if (!is_writable(to)) add(to.seen, real);
}

/// Never at a reserved path, where the kernel might follow it for a call that is under way.
void Overlay::symlink(const std::string& text, const Place& place) {
  require_free_name(place);
  const std::string real = is_writable(place) ? place.real : store_.fresh(place.seen);
  checked(::symlink(text.c_str(), real.c_str()));
  if (!is_writable(place)) add(place.seen, real);
}

std::vector<Overlay::Entry> Overlay::list(const Place& folder) const {
  const NameTree::Node* node = names_.find(folder.seen);
  const auto close_stream = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(opendir(folder.real.c_str()));
  if (stream == nullptr) fail(errno);
  std::vector<Entry> entries;
  while (const dirent* entry = readdir(stream.get())) {
    if (node != nullptr && node->children.contains(entry->d_name)) continue;
    const std::string real = joined(folder.real, entry->d_name);
    if (real == store_.disk() || real == store_.memory()) continue;
    entries.push_back({entry->d_name, entry->d_ino, entry->d_type});
  }
  if (node == nullptr) return entries;
  for (const auto& [name, child] : node->children) {
    struct stat status{};
    if (child == nullptr || lstat(child->real.c_str(), &status) != 0) continue;
    entries.push_back({name, status.st_ino, static_cast<unsigned char>(IFTODT(status.st_mode))});
  }
  return entries;
}

std::vector<std::string> Overlay::written() const {
  std::vector<std::pair<off_t, std::string>> files;
  for (const auto& [real, node] : names_.nodes()) {
    struct stat status{};
    if (!is_within(real, store_.disk()) || lstat(real.c_str(), &status) != 0) continue;
    std::string seen = names_.seen_of(real);
    if (!S_ISREG(status.st_mode) || node->parent->name == "__pycache__") continue;
    files.emplace_back(-status.st_size, std::move(seen));
  }
  std::ranges::sort(files);
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (auto& [size, seen] : files) paths.push_back(std::move(seen));
  return paths;
}

}  // namespace peakgate::shield
