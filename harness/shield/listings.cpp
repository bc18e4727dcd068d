#include "shield/listings.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <cstddef>
#include <fstream>

#include "shield/paths.h"

namespace peakgate::shield {
namespace {

off_t position_of(pid_t thread, int descriptor) {
  std::string label;
  off_t position = 0;
  std::ifstream(fmt::format("/proc/{}/fdinfo/{}", thread, descriptor)) >> label >> position;
  return position;
}

std::string record_of(const Overlay::Entry& entry, off_t position) {
  constexpr std::size_t kHead = offsetof(dirent64, d_name);
  const auto size = static_cast<unsigned short>((kHead + entry.name.size() + 8) / 8 * 8);
  const dirent64 head{
      .d_ino = entry.inode, .d_off = position, .d_reclen = size, .d_type = entry.type};
  std::string record = std::string(bytes_of(head).substr(0, kHead)) + entry.name;
  record.resize(size);
  return record;
}

}  // namespace

Reply Listings::answer(const Tracee& tracee) {
  const auto arguments = tracee.call().arguments;
  const auto descriptor = static_cast<int>(arguments[0]);
  const Place folder = overlay_.resolver().resolve(tracee.thread(), descriptor, "", true);
  if (!S_ISDIR(folder.type)) return {};
  if (folder.seen.empty()) return {.result = -ENOENT};
  const NameTree::Node* node = overlay_.names().find(folder.seen);
  if (node == nullptr || !node->changed) return {};

  const off_t position = position_of(tracee.thread(), descriptor);
  if (position == kEnd) return {.result = 0};
  if (position != 0 && !tickets_.contains(position)) return {};
  Rest rest = position != 0
                  ? tickets_[position]
                  : Rest{std::make_shared<std::vector<Overlay::Entry>>(overlay_.list(folder))};
  off_t ticket = ++last_ticket_;
  std::string records;
  for (; rest.next < rest.entries->size(); ++rest.next) {
    const std::string record = record_of((*rest.entries)[rest.next], ticket);
    if (records.size() + record.size() > static_cast<unsigned>(arguments[2])) break;
    records += record;
  }
  if (rest.next == rest.entries->size()) ticket = kEnd;
  if (records.empty() && ticket != kEnd) fail(EINVAL);
  tracee.write(arguments[1], records);
  tickets_.erase(position);
  if (ticket != kEnd) tickets_[ticket] = rest;
  return {.call = SystemCall{SYS_lseek, {arguments[0], static_cast<Word>(ticket), SEEK_SET}},
          .afterwards = [size = static_cast<long>(records.size())](long result) {
            return result < 0 ? result : size;
          }};
}

}  // namespace peakgate::shield
