#include "shield/resolver.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "shield/paths.h"

namespace peakgate::shield {
namespace {

constexpr int kMostLinks = 40;  // As in the kernel.

Place root() { return {.seen = "/", .real = "/", .type = S_IFDIR}; }

void move_to(Place& place, Place next) {
  next.is_diverted |= place.is_diverted;
  place = std::move(next);
}

/// The link under /proc for a thread's descriptor, or with AT_FDCWD for its working folder.
std::string descriptor_link(pid_t thread, int descriptor) {
  return descriptor == AT_FDCWD ? fmt::format("/proc/{}/cwd", thread)
                                : fmt::format("/proc/{}/fd/{}", thread, descriptor);
}

}  // namespace

bool is_process_link(const std::string& path) {
  constexpr std::string_view kProc = "/proc/";
  return path.starts_with(kProc) && std::isdigit(path[kProc.size()]) != 0;
}

Place Resolver::at(const std::string& seen) const {
  Place place{.seen = seen, .real = names_.real_of(seen)};
  place.is_diverted = place.real != seen;
  if (place.real.empty()) return place;
  if (struct stat status{}; lstat(place.real.c_str(), &status) == 0) {
    place.type = status.st_mode & S_IFMT;
  } else if (errno != ENOENT) {
    place.error = errno;
  }
  const auto is_around = [&](const std::string& folder) { return is_within(place.real, folder); };
  if (store_.holds(place.real)) {
    place.kind = Place::Kind::kOwn;
  } else if (std::ranges::any_of(writable_, is_around)) {
    place.kind = Place::Kind::kWritable;
  }
  return place;
}

/// What a link under /proc/PID leads to. A file that is open for writing is the program's own, or
/// was handed to it for that, as its output is.
Place Resolver::behind(const std::string& link) const {
  struct stat file{};
  if (stat(link.c_str(), &file) != 0) return {.error = errno};
  Place unnamed{.real = link, .kind = Place::Kind::kWritable, .type = file.st_mode & S_IFMT};
  const std::string real = link_text(link);
  if (file.st_nlink == 0 && real.ends_with(" (deleted)")) return unnamed;  // Some count no links.
  if (struct stat mode{}; !S_ISDIR(file.st_mode) && name_of(parent_of(link)) == "fd" &&
                          lstat(link.c_str(), &mode) == 0 && (mode.st_mode & S_IWUSR) != 0) {
    return unnamed;
  }
  if (const std::string seen = names_.seen_of(real); !seen.empty()) {
    if (Place place = at(seen); place.exists() || place.error != 0) return place;
  }
  if (!store_.holds(real)) unnamed.kind = Place::Kind::kProtected;
  return unnamed;
}

Place Resolver::step(const Place& folder, std::string_view name) const {
  if (!S_ISDIR(folder.type)) return {.error = folder.exists() ? ENOTDIR : ENOENT};
  if (name == ".") return folder;
  if (folder.seen.empty()) return {.is_diverted = true};  // It was deleted.
  if (name == "..") return at(parent_of(folder.seen));
  const std::string path = joined(folder.seen, name);
  // The kernel tells a socket's address by its real path, and the program may hand that back.
  if (store_.holds(folder.seen)) {
    const std::string seen = names_.seen_of(path);
    return seen.empty() || seen == path ? Place{.error = ENOENT} : at(seen);
  }
  return at(path);
}

/// Goes to where the link's text starts, and puts that text before the rest of the path.
void Resolver::follow_link(pid_t thread, Place& place, std::string& rest) const {
  if (is_process_link(place.real)) return move_to(place, behind(place.real));
  std::string text = link_text(place.real);
  if (place.real == "/proc/self") text = std::to_string(thread);
  if (place.real == "/proc/thread-self") text = fmt::format("{0}/task/{0}", thread);
  if (text.empty()) return move_to(place, {.error = ENOENT});
  move_to(place, text.starts_with('/') ? root() : at(parent_of(place.seen)));
  rest.insert(0, text);
}

/// Importing a framework looks at some 50,000 absolute paths in a few thousand folders.
std::optional<Place> Resolver::in_known_folder(const std::string& path) const {
  if (!path.starts_with('/') || path.starts_with("//")) return std::nullopt;
  const std::string folder = parent_of(path);
  const std::string name = name_of(path);
  if (name.empty() || name == "." || name == ".." || !known_folders_.contains(folder) ||
      names_.real_of(folder) != folder) {
    return std::nullopt;
  }
  return at(path);
}

Place Resolver::resolve(pid_t thread, int folder, const std::string& path, bool follow) const {
  if (std::optional<Place> place = in_known_folder(path); place && !S_ISLNK(place->type)) {
    return std::move(*place);
  }
  return walk(thread, folder, path, follow);
}

Place Resolver::walk(pid_t thread, int folder, const std::string& path, bool follow) const {
  Place place = path.starts_with('/') ? root() : behind(descriptor_link(thread, folder));
  if (place.error == ENOENT && folder != AT_FDCWD) place.error = EBADF;
  std::string rest = path;
  bool ends_in_dots = false;
  for (int links = 0; place.error == 0;) {
    std::string_view unread = rest;
    const std::string_view name = take_name(unread);
    if (name.empty()) break;
    ends_in_dots = name == "." || name == "..";
    if (S_ISDIR(place.type) && place.kind == Place::Kind::kProtected && !place.is_diverted &&
        !place.seen.empty()) {
      known_folders_.insert(place.seen);
    }
    move_to(place, step(place, name));
    rest.erase(0, rest.size() - unread.size());
    const bool is_last = rest.find_first_not_of('/') == std::string::npos;
    if (!S_ISLNK(place.type) || (is_last && !follow)) continue;
    if (++links > kMostLinks) return {.error = ELOOP, .is_diverted = place.is_diverted};
    follow_link(thread, place, rest);
  }
  place.ends_in_dots = ends_in_dots;
  place.ends_in_slash = place.error == 0 && !rest.empty();
  return place;
}

}  // namespace peakgate::shield
