#include "shield/store.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cstdio>
#include <tuple>

#include "shield/paths.h"

namespace peakgate::shield {
namespace {

/// Holes stay holes: a database may be a terabyte long and nearly empty.
void copy_content(int from, int to, off_t size) {
  for (off_t at = 0; at < size;) {
    const off_t data = lseek(from, at, SEEK_DATA);
    if (data < 0 && errno == ENXIO) break;
    const off_t end = data < 0 ? size : checked(lseek(from, data, SEEK_HOLE));
    at = checked(lseek(to, std::max(at, data), SEEK_SET));
    while (at < end) {
      if (checked(sendfile(to, from, &at, end - at)) == 0) return;  // Someone has cut it short.
    }
  }
  checked(ftruncate(to, size));
}

}  // namespace

const std::string& Store::folder_for(const std::string& seen) const {
  return is_within(seen, parent_of(memory_)) && memory_ != disk_ ? memory_ : disk_;
}

bool Store::holds(const std::string& real) const {
  return is_within(real, disk_) || is_within(real, memory_);
}

std::string Store::fresh_in(const std::string& folder) {
  return joined(folder, std::to_string(++count_));
}

void Store::sweep(const std::function<bool(const std::string&)>& is_in_use) {
  std::erase_if(discarded_, [&](const std::string& real) {
    if (is_in_use(real)) return false;
    std::remove(real.c_str());
    return true;
  });
}

void copy_file(const std::string& from, const std::string& to, bool empty) {
  const Descriptor source(checked(open(from.c_str(), empty ? O_PATH : O_RDONLY)));
  struct stat status{};
  checked(fstat(source.get(), &status));
  const Descriptor copy(checked(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600)));
  try {
    if (!empty) copy_content(source.get(), copy.get(), status.st_size);
  } catch (const std::system_error&) {
    unlink(to.c_str());
    throw;
  }
  std::ignore = fchown(copy.get(), status.st_uid, status.st_gid);  // Only root always may.
  fchmod(copy.get(), status.st_mode & ACCESSPERMS);
  const std::array times{status.st_atim, status.st_mtim};
  futimens(copy.get(), times.data());
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace peakgate::shield
