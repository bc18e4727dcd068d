#include "shield/request.h"

#include <fcntl.h>
#include <linux/stat.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>
#include <fstream>

#include "shield/paths.h"

namespace peakgate::shield {
namespace {

// As in the kernel.
constexpr std::size_t kLongestLine = 256;
constexpr int kMostInterpreters = 4;

bool is_real_gpu(const Place& place) {
  return place.real.starts_with("/dev/nvidia") || place.real == "/dev/dxg";  // The second is WSL's.
}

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

Request::Request(Overlay& overlay, const Tracee& tracee, const Rule& rule, Word scratch)
    : overlay_(overlay),
      tracee_(tracee),
      rule_(rule),
      call_(tracee.call()),
      reply_{.address = scratch} {}

Reply Request::answer() {
  using enum Action;
  switch (rule_.action) {  // clang-format off
    case kLook: look_at(target()); break;
    case kStat: stat(); break;
    case kReadLink: read_link(); break;
    case kWorkingFolder: working_folder(); break;
    case kExecute: execute(); break;
    case kOpen: open(); break;
    case kTruncate: change_content(target(), argument(1) == 0); break;
    case kSetAttribute: set_attribute(); break;
    case kMakeFolder: case kMakeNode: make(); break;
    case kBind: case kConnect: socket_address(); break;
    default: change_names();
  }  // clang-format on
  if (!reply_.data.empty()) reply_.call = call_;
  return std::move(reply_);
}

int Request::flags() const {
  return rule_.flags == Rule::kNone ? 0 : static_cast<int>(argument(rule_.flags));
}

Place Request::resolve(const std::string& path, bool follow) const {
  return overlay_.resolver().resolve(tracee_.thread(), AT_FDCWD, path, follow);
}

Place Request::place_of(Rule::Name name, bool follow) {
  const int folder =
      name.folder == Rule::kNone ? AT_FDCWD : static_cast<int>(argument(name.folder));
  const bool has_path = name.path != Rule::kNone && argument(name.path) != 0;
  path_ = has_path ? tracee_.read_path(argument(name.path)) : "";
  if (path_.empty()) {
    const bool means_descriptor =
        rule_.action == Action::kReadLink ||
        (rule_.action == Action::kSetAttribute && !has_path && folder != AT_FDCWD) ||
        (rule_.action != Action::kOpen && (flags() & AT_EMPTY_PATH) != 0);
    if (!means_descriptor) fail(has_path ? ENOENT : EFAULT);
  }
  // A slash after a link leads through it, except for a call that is about the name itself.
  const bool is_about_name = rule_.action >= Action::kMakeFolder;
  follow |= !is_about_name && path_.ends_with('/');
  return overlay_.resolver().resolve(tracee_.thread(), folder, path_, follow);
}

Place Request::target() {
  return place_of(rule_.name, rule_.follows && (flags() & AT_SYMLINK_NOFOLLOW) == 0);
}

/// A relative path is replaced even if it is right, since another thread may change the folder.
void Request::send_to(const std::string& real) {
  if (real == path_) return;
  reply_.real = real;
  if (rule_.name.path == Rule::kNone) call_.number = rule_.by_path;
  call_.arguments.at(std::max(rule_.name.path, 0)) = reply_.hold(real);
}

void Request::look_at(const Place& place) {
  if (!place.is_diverted || path_.empty()) return;
  require_existing(place);
  send_to(place.real);
}

/// Into the buffer at that argument, whose size is the next.
void Request::give_text(const std::string& text, int buffer) {
  const std::string_view part = std::string_view(text).substr(0, argument(buffer + 1));
  tracee_.write(argument(buffer), part);
  reply_.result = part.size();
}

/// Python looks for a new module only in a folder whose time has changed.
void Request::stat() {
  const Place place = target();
  look_at(place);
  if (!S_ISDIR(place.type) || place.seen.empty()) return;
  const NameTree::Node* node = overlay_.names().find(place.seen);
  if (node == nullptr || !node->changed) return;
  const Word field = call_.number == SYS_statx
                         ? argument(4) + offsetof(struct statx, stx_mtime)
                         : argument(rule_.name.path + 1) + offsetof(struct stat, st_mtim);
  reply_.afterwards = [tracee = tracee_, field, time = *node->changed](long result) {
    if (result != 0) return result;
    std::time_t on_disk = 0;  // It is later if something outside the run has changed the folder.
    tracee.read(field, &on_disk, sizeof on_disk);
    if (on_disk <= time.tv_sec) tracee.write(field, bytes_of(time));  // Both calls lay it out so.
    return result;
  };
}

void Request::read_link() {
  const Place place = target();
  if (!S_ISLNK(place.type) || !is_process_link(place.real)) return look_at(place);
  const std::string real = link_text(place.real);
  const std::string seen = overlay_.names().seen_of(real);
  if (!seen.empty() && seen != real) give_text(seen, rule_.name.path + 1);
}

void Request::working_folder() {
  const Place place = resolve("", true);
  if (place.error != 0) return;
  if (place.seen.empty()) fail(ENOENT);
  if (!place.is_diverted) return;
  if (place.seen.size() >= argument(1)) fail(ERANGE);
  give_text(place.seen + '\0', 0);
}

/// The kernel would give a script's interpreter the real path, and could not find an interpreter
/// that is in the store. So in those cases the interpreter is started from here.
void Request::execute() {
  const Place program = target();
  Place started = program;
  bool is_diverted = program.is_diverted;
  std::vector<std::string> words;  // In place of the first argument; none if it is no script.
  for (int count = 0; count < kMostInterpreters; ++count) {
    const std::vector<std::string> line = first_line_of(started);
    if (line.empty()) break;
    if (count == 0) words = {path_};
    words.insert(words.begin(), line.begin(), line.end());
    started = resolve(line.front(), true);
    require_existing(started);
    is_diverted |= started.is_diverted;
  }
  if (words.empty() || !is_diverted) return look_at(program);
  std::string pointers;
  for (const std::string& word : words) pointers += bytes_of(reply_.hold(word));
  Word pointer = 0;
  for (Word at = argument(1); at != 0; at += sizeof pointer) {
    tracee_.read(at, &pointer, sizeof pointer);
    if (pointer == 0) break;
    if (at != argument(1)) pointers += bytes_of(pointer);
  }
  call_.arguments[1] = reply_.hold(pointers);
  call_.arguments[0] = reply_.hold(reply_.real = started.real);
}

void Request::open() {
  const int how = rule_.flags == Rule::kNone ? O_WRONLY | O_CREAT | O_TRUNC : flags();
  const bool is_opened = (how & O_PATH) == 0;
  const bool creates = is_opened && (how & O_CREAT) != 0;
  const bool must_be_new = creates && (how & O_EXCL) != 0;
  const bool writes = is_opened && (how & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
  const Place place = place_of(rule_.name, (how & O_NOFOLLOW) == 0 && !must_be_new);
  if (is_real_gpu(place)) fail(EPERM);
  if (!creates && !writes) return look_at(place);
  if (creates && place.ends_in_slash) fail(EISDIR);
  if (must_be_new || (creates && !place.exists())) return send_to(overlay_.reserve(place));
  require_existing(place);
  if ((how & O_TMPFILE) == O_TMPFILE && S_ISDIR(place.type)) {
    checked(access(place.real.c_str(), W_OK | X_OK));
    const bool is_real = place.kind == Place::Kind::kWritable;
    return send_to(is_real ? place.real : overlay_.store().folder_for(place.seen));
  }
  if (!writes) return send_to(place.real);
  if ((how & O_DIRECTORY) != 0 && !S_ISDIR(place.type)) fail(ENOTDIR);
  change_content(place, (how & O_TRUNC) != 0);
}

/// Terminals, /dev/null and pipes keep nothing, and the kernel refuses to write to a folder or
/// link.
void Request::change_content(const Place& place, bool empty) {
  require_existing(place);
  if (S_ISBLK(place.type)) fail(EROFS);
  if (place.kind == Place::Kind::kWritable && !place.is_diverted && path_.starts_with("/proc/")) {
    return;  // "self" must stay the process, where we would name the thread.
  }
  if (!S_ISREG(place.type) || place.kind != Place::Kind::kProtected) return send_to(place.real);
  checked(access(place.real.c_str(), W_OK));
  send_to(overlay_.make_changeable(place, empty));
}

/// Of what was there before, only a regular file can be copied. For the rest it is left undone.
void Request::set_attribute() {
  const Place place = target();
  require_existing(place);
  if (place.kind != Place::Kind::kProtected) {
    if (!path_.empty()) send_to(place.real);
  } else if (S_ISREG(place.type) && !place.seen.empty()) {
    send_to(overlay_.make_changeable(place, /*empty=*/false));
  } else {
    reply_.result = 0;
  }
}

void Request::make() {
  const Place place = place_of(rule_.name, false);
  if (rule_.action == Action::kMakeNode) {
    const auto mode = static_cast<mode_t>(argument(rule_.name.path + 1));
    if (S_ISCHR(mode) || S_ISBLK(mode)) fail(EPERM);
  }
  send_to(overlay_.reserve(place));
}

void Request::change_names() {
  const bool follow = rule_.action == Action::kLink && (flags() & AT_SYMLINK_FOLLOW) != 0;
  const Place place = place_of(rule_.name, follow);
  if (rule_.action == Action::kRename) {
    overlay_.rename(place, place_of(rule_.second, false), flags());
  } else if (rule_.action == Action::kLink) {
    overlay_.link(place, place_of(rule_.second, false));
  } else if (rule_.action == Action::kSymlink) {
    overlay_.symlink(tracee_.read_path(argument(0)), place);
  } else {
    overlay_.remove(place, rule_.action == Action::kRemoveFolder || flags() == AT_REMOVEDIR);
  }
  reply_.result = 0;
}

void Request::socket_address() {
  sockaddr_un address{};
  const std::size_t size = static_cast<socklen_t>(argument(2));
  if (size > sizeof address) return;
  tracee_.read(argument(1), &address, size);
  if (address.sun_family != AF_UNIX || address.sun_path[0] == '\0') return;
  const std::string path(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  const bool binds = rule_.action == Action::kBind;
  const Place place = resolve(path, !binds);
  if (binds && place.exists()) fail(EADDRINUSE);
  if (!place.is_diverted && (!binds || place.kind == Place::Kind::kWritable)) return;
  if (!binds) require_existing(place);
  reply_.real = binds ? overlay_.reserve(place, /*is_socket=*/true) : place.real;
  if (reply_.real.size() >= sizeof address.sun_path) fail(ENAMETOOLONG);
  const std::string bytes = std::string(bytes_of(address.sun_family)) + reply_.real;
  call_.arguments[1] = reply_.hold(bytes);
  call_.arguments[2] = bytes.size() + 1;
}

}  // namespace peakgate::shield
