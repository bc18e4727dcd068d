#include "support/temporary_folder.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <utility>

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kMarkVariable = "PEAKGATE_TEMPORARY_MARK";  // See bisect/__main__.py.
constexpr const char* kOnDisk = "/var/tmp";
constexpr const char* kSharedMemory = "/dev/shm";

std::string mark;

fs::path parent_folder() {
  const char* preferred = std::getenv("TMPDIR");
  const bool is_usable =
      preferred != nullptr && preferred[0] == '/' && std::strpbrk(preferred, " :") == nullptr;
  return is_usable ? preferred : "/tmp";
}

bool is_writable_disk(const fs::path& folder) {
  struct statfs status{};
  return access(folder.c_str(), W_OK | X_OK) == 0 && statfs(folder.c_str(), &status) == 0 &&
         std::cmp_not_equal(status.f_type, TMPFS_MAGIC) &&
         std::cmp_not_equal(status.f_type, RAMFS_MAGIC);
}

fs::path parent_folder(TemporaryFolder::Medium medium) {
  if (medium == TemporaryFolder::Medium::kSharedMemory) return kSharedMemory;
  const bool moves = medium == TemporaryFolder::Medium::kDisk &&
                     !is_writable_disk(parent_folder()) && is_writable_disk(kOnDisk);
  return moves ? kOnDisk : parent_folder();
}

void add_marked_folders(const fs::path& parent, std::vector<fs::path>& folders) {
  std::error_code error;
  for (fs::directory_iterator it(parent, error); !error && it != fs::end(it); it.increment(error)) {
    if (!it->path().filename().string().starts_with("peakgate-" + mark)) continue;
    struct stat status{};
    if (lstat(it->path().c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == geteuid()) {
      folders.push_back(it->path());
    }
  }
}

}  // namespace

bool TemporaryFolder::has_shared_memory() { return access(kSharedMemory, W_OK | X_OK) == 0; }

TemporaryFolder::TemporaryFolder(Medium medium) {
  const fs::path parent = parent_folder(medium);
  std::string name = parent / fmt::format("peakgate-{}XXXXXX", mark);
  if (mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error(fmt::format("cannot make a folder in {}: {}; set TMPDIR to another",
                                         parent.string(), std::strerror(errno)));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void mark_temporary_folders() {
  const char* inherited = std::getenv(kMarkVariable);
  std::random_device random;
  mark = fmt::format("{}{:08x}{:04x}-", inherited == nullptr ? "" : inherited, random(),
                     random() & 0xffffU);
  unsetenv(kMarkVariable);
}

void hand_on_temporary_mark() { setenv(kMarkVariable, mark.c_str(), 1); }

std::vector<fs::path> temporary_folders_left() {
  std::vector<fs::path> folders;
  if (mark.empty()) return folders;
  add_marked_folders(parent_folder(), folders);
  const char* preferred = std::getenv("TMPDIR");  // Python takes any.
  if (preferred != nullptr && preferred != parent_folder()) add_marked_folders(preferred, folders);
  for (const char* parent : {kOnDisk, kSharedMemory}) add_marked_folders(parent, folders);
  return folders;
}

}  // namespace peakgate
