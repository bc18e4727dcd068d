#include "cli/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "storage/result_file.h"
#include "support/error.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

std::error_code remove_earlier_output(const fs::path& folder) {
  std::error_code error;
  // Files of these names in a folder with no result are not ours.
  if (!fs::remove(folder / kResultName, error)) return error;
  for (const char* name : {"report.html", "junit.xml", "summary.md", "epochs.csv"}) {
    if (!error) fs::remove(folder / name, error);
  }
  return error;
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path, bool with_logs) {
  const auto refuse = [&](const std::string& cause) {
    if (lock_ >= 0) close(lock_);
    throw InputError(fmt::format("--out {}: {}", path.string(), cause));
  };
  std::error_code error;
  fs::create_directories(with_logs ? path / "logs" : path, error);
  if (!error && access(path.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  // A file system that has no locks is used without one.
  if (!error) lock_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ >= 0 && flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("another peakgate is writing there; wait for it, or name another folder");
  }
  if (!error) error = remove_earlier_output(path);
  if (error) refuse("cannot be written: " + error.message());
}

OutputFolder::~OutputFolder() {
  if (lock_ >= 0) close(lock_);
}

}  // namespace peakgate
