#include "probe/sites/native_frames.h"

#include <pthread.h>

#include <array>

#include "probe/sites/loaded_objects.h"
#include "probe/sites/turnstile.h"
#include "probe/sites/unwinder.h"
#include "probe/sync.h"

namespace peakgate::probe::native_frames {
namespace {

/// Keeps threads out of libunwind during a fork, so that the child finds none of its locks taken.
constinit Turnstile unwinding;

/// Whether unwinding from here passes through this function's caller.
[[gnu::noinline]] bool unwinder_works() {
  std::array<void*, 8> returns{};
  unwinder::backtrace(returns.data(), returns.size());
  bool found = false;
  for (const void* address : returns) found |= address == __builtin_return_address(0);
  return found;
}

}  // namespace

bool start(const char* library, void (*account)(std::int64_t bytes)) {
  const KeepErrno keep_errno;
  loaded_objects::start();
  if (library == nullptr || !unwinder::load(library, account) || !unwinder_works()) return false;
  pthread_atfork([] { unwinding.close(); }, [] { unwinding.open(); },
                 [] { unwinding.reset(!unwinding.has_visitors()); });
  unwinding.open();
  return true;
}

std::size_t capture(std::span<void*> returns) {
  const Turnstile::Visit visit(unwinding);
  if (!visit || returns.empty()) return 0;
  const KeepErrno keep_errno;
  const int count = unwinder::backtrace(returns.data(), static_cast<int>(returns.size()));
  return count > 0 ? count : 0;
}

bool locate(const void* address, Module& module) {
  loaded_objects::Object object{};
  if (!loaded_objects::find(reinterpret_cast<std::uintptr_t>(address), object)) return false;
  module = {object.path, object.base};
  return true;
}

}  // namespace peakgate::probe::native_frames
