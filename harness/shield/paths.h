// Small helpers on absolute paths that have no "." or "..", and no slash at their end.
#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <string>
#include <string_view>
#include <system_error>

namespace peakgate::shield {

/// The program's system call then fails with that errno.
[[noreturn]] inline void fail(int error) {
  throw std::system_error(error, std::generic_category());
}

/// Fails the program's call as a call of ours has just failed.
template <typename Result>
Result checked(Result result) {
  if (result < 0) fail(errno);
  return result;
}

inline std::string joined(std::string folder, std::string_view name) {
  if (folder != "/") folder += '/';
  return folder += name;
}

inline std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

inline std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Whether it is that folder, or below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

/// Takes the first name off any path. Empty if none is left.
inline std::string_view take_name(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(name.size());
  return name;
}

/// Empty, with errno set, if it cannot be read.
inline std::string link_text(const std::string& link) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlink(link.c_str(), text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace peakgate::shield
