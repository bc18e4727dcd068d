#include "virtual_gpu/calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "record/cuda_driver.h"
#include "record/virtual_gpu.h"
#include "virtual_gpu/machine.h"

namespace peakgate::virtual_gpu {

void report(std::string_view key, std::string_view text) {
  const std::string path = machine().folder + "/" + record::kVirtualReportName;
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  // One write, so that the lines of several processes do not mix.
  const std::string line = std::string(key) + "\t" + std::string(text) + "\n";
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
  close(file);
}

int answer_text(char* place, std::size_t room, std::string_view text) {
  if (place == nullptr || room == 0) return kInvalidValue;
  place[text.copy(place, room - 1)] = '\0';
  return kSuccess;
}

void* driver_call(const char* name) {
  static void* const self = dlopen(record::kCudaDriver, RTLD_NOW | RTLD_NOLOAD);
  return dlsym(self, name);
}

Handle new_handle() {
  static std::atomic<std::uintptr_t> last = 0x1000;
  return reinterpret_cast<Handle>(last += 16);  // NOLINT(performance-no-int-to-ptr)
}

void refuse(std::string_view call) {
  report(record::kRefusedKey, call);
  std::fprintf(stderr, "peakgate: the virtual GPU has no stand-in for %.*s\n",
               static_cast<int>(call.size()), call.data());
  // An error could be caught, and the program would go on by a path that no card takes.
  _exit(3);
}

void note_missing(std::string_view what) {
  static std::mutex mutex;
  static auto* const said = new std::set<std::string, std::less<>>;
  const std::scoped_lock hold(mutex);
  if (said->contains(what)) return;
  said->emplace(what);
  report(record::kMissingKey, what);
}

}  // namespace peakgate::virtual_gpu
