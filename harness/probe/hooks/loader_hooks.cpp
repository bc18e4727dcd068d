// dlclose, after which the unwinder must not trust what it knows of an address.
#include <dlfcn.h>
#include <link.h>

#include <cstdint>

#include "probe/hooks/next_symbol.h"
#include "probe/sites/unwinder.h"

namespace {

std::uint64_t libraries_unloaded() {
  std::uint64_t count = 0;
  const auto read = [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
    *static_cast<std::uint64_t*>(result) = info->dlpi_subs;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept {
  static constinit peakgate::probe::NextFunction<int(void*)> next("dlclose", "libdl.so.2");
  const std::uint64_t before = libraries_unloaded();
  const int error = next.get()(library);
  if (libraries_unloaded() != before) peakgate::probe::unwinder::forget_frames();
  return error;
}
