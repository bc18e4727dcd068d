// The calls by which NVIDIA's driver gives out memory.
//
// Every CUDA runtime, shared or linked into a library, ends in these. It does not link to them: it
// takes cuGetProcAddress from dlsym, and all the rest from that. So the probe stands in front of
// all three ways, and answers for the names in kHooks and no others. It leaves CUPTI alone, which
// has room for only one listener.
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "probe/address_map.h"
#include "probe/device/device_memory.h"
#include "probe/hooks/next_symbol.h"
#include "probe/sync.h"
#include "record/cuda_driver.h"

namespace peakgate::probe {
namespace {

using device_memory::kHost;
using device_memory::Request;
using Number = std::uint64_t;  // An address or a handle.
using Stream = void*;

constexpr int kSuccess = 0;
constexpr int kOutOfMemory = 2;

/// The start of CUmemAllocationProp.
struct Properties {
  int type;
  int handle_types;
  int location_type;
  int device;
};

// Memory with a handle lasts until it is both released and unmapped, in either order.
constinit AddressMap handle_by_address;
constinit AddressMap size_by_address;
constinit AddressMap holds_by_handle;  // One for its maker, and one for each mapping or retain.
constinit SpinLock holds_lock;

void hold(Number handle, int change) {
  const std::scoped_lock guard(holds_lock);
  const Number before = holds_by_handle.take(handle);
  if (before == 0) return;  // Another process's.
  if (before + change > 0) return holds_by_handle.put(handle, before + change);
  device_memory::note_freed(handle, /*is_handle=*/true);
}

int current_device() {
  static constinit NextFunction<int(int*)> get("cuCtxGetDevice", record::kCudaDriver);
  int device = 0;
  get.get()(&device);
  return device;
}

template <typename Call>
int take(Request request, const Number* made, Call call) {
  const int status = device_memory::fits_limit(request) ? call() : kOutOfMemory;
  if (status == kSuccess) device_memory::note_granted(request, *made);
  if (status == kOutOfMemory) device_memory::note_denied(request);
  return status;
}

void use_hook(const char* name, void** function, int version, Number flags);

}  // namespace
}  // namespace peakgate::probe

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(bugprone-macro-parentheses)
/// The driver's own function of that name.
#define REAL(name)                                                                            \
  [] {                                                                                        \
    static constinit NextFunction<decltype(name)> next(#name, peakgate::record::kCudaDriver); \
    return next.get();                                                                        \
  }()

/// Those that take a stream come twice: `_ptsz` has a default stream for each thread.
#define HOOKS_WITH_STREAM(suffix)                                                                \
  int cuMemAllocAsync##suffix(Number* block, std::size_t bytes, Stream stream) {                 \
    return take({current_device(), bytes}, block,                                                \
                [&] { return REAL(cuMemAllocAsync##suffix)(block, bytes, stream); });            \
  }                                                                                              \
  int cuMemAllocFromPoolAsync##suffix(Number* block, std::size_t bytes, void* pool, Stream on) { \
    return take({current_device(), bytes}, block,                                                \
                [&] { return REAL(cuMemAllocFromPoolAsync##suffix)(block, bytes, pool, on); });  \
  }                                                                                              \
  int cuMemFreeAsync##suffix(Number block, Stream stream) {                                      \
    device_memory::note_freed(block, /*is_handle=*/false);                                       \
    return REAL(cuMemFreeAsync##suffix)(block, stream);                                          \
  }                                                                                              \
  int cuStreamBeginCapture_v2##suffix(Stream stream, int mode) {                                 \
    const int status = REAL(cuStreamBeginCapture_v2##suffix)(stream, mode);                      \
    if (status == kSuccess) device_memory::note_capture(/*begins=*/true);                        \
    return status;                                                                               \
  }                                                                                              \
  int cuStreamEndCapture##suffix(Stream stream, void** graph) {                                  \
    device_memory::note_capture(/*begins=*/false);                                               \
    return REAL(cuStreamEndCapture##suffix)(stream, graph);                                      \
  }

#define HOOK_THAT_FREES(name)                              \
  int name(Number block) {                                 \
    device_memory::note_freed(block, /*is_handle=*/false); \
    return REAL(name)(block);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
extern "C" {

HOOKS_WITH_STREAM()
HOOKS_WITH_STREAM(_ptsz)
HOOK_THAT_FREES(cuMemFree_v2)
HOOK_THAT_FREES(cuMemFreeHost)
HOOK_THAT_FREES(cuMemHostUnregister)

int cuMemAlloc_v2(Number* block, std::size_t bytes) {
  return take({current_device(), bytes}, block, [&] { return REAL(cuMemAlloc_v2)(block, bytes); });
}

int cuMemAllocManaged(Number* block, std::size_t bytes, unsigned flags) {
  return take({current_device(), bytes}, block,
              [&] { return REAL(cuMemAllocManaged)(block, bytes, flags); });
}

/// Counted without the padding of its rows.
int cuMemAllocPitch_v2(Number* block, std::size_t* pitch, std::size_t width, std::size_t rows,
                       unsigned element) {
  return take({current_device(), width * rows}, block,
              [&] { return REAL(cuMemAllocPitch_v2)(block, pitch, width, rows, element); });
}

int cuMemAllocHost_v2(Number* block, std::size_t bytes) {
  return take({kHost, bytes}, block, [&] { return REAL(cuMemAllocHost_v2)(block, bytes); });
}

int cuMemHostAlloc(Number* block, std::size_t bytes, unsigned flags) {
  return take({kHost, bytes}, block, [&] { return REAL(cuMemHostAlloc)(block, bytes, flags); });
}

int cuMemHostRegister_v2(Number block, std::size_t bytes, unsigned flags) {
  return take({kHost, bytes}, &block,
              [&] { return REAL(cuMemHostRegister_v2)(block, bytes, flags); });
}

int cuMemCreate(Number* handle, std::size_t bytes, const Properties* wanted, Number flags) {
  constexpr int kOnDevice = 1;
  const bool is_on_device = wanted != nullptr && wanted->location_type == kOnDevice;
  const int status = take({is_on_device ? wanted->device : kHost, bytes, /*is_handle=*/true},
                          handle, [&] { return REAL(cuMemCreate)(handle, bytes, wanted, flags); });
  if (status == kSuccess) holds_by_handle.put(*handle, 1);
  return status;
}

int cuMemRetainAllocationHandle(Number* handle, void* address) {
  const int status = REAL(cuMemRetainAllocationHandle)(handle, address);
  if (status == kSuccess) hold(*handle, 1);
  return status;
}

int cuMemRelease(Number handle) {
  hold(handle, -1);
  return REAL(cuMemRelease)(handle);
}

int cuMemMap(Number address, std::size_t bytes, std::size_t offset, Number handle, Number flags) {
  const int status = REAL(cuMemMap)(address, bytes, offset, handle, flags);
  if (status != kSuccess) return status;
  handle_by_address.put(address, handle);
  size_by_address.put(address, bytes);
  hold(handle, 1);
  return status;
}

int cuMemUnmap(Number address, std::size_t bytes) {
  for (Number at = address, size = 1; at < address + bytes && size > 0; at += size) {
    size = size_by_address.take(at);
    if (size > 0) hold(handle_by_address.take(at), -1);
  }
  return REAL(cuMemUnmap)(address, bytes);
}

int cuGetProcAddress(const char* name, void** function, int version, Number flags) {
  const int status = REAL(cuGetProcAddress)(name, function, version, flags);
  if (status == kSuccess) use_hook(name, function, version, flags);
  return status;
}

int cuGetProcAddress_v2(const char* name, void** function, int version, Number flags, int* how) {
  const int status = REAL(cuGetProcAddress_v2)(name, function, version, flags, how);
  if (status == kSuccess) use_hook(name, function, version, flags);
  return status;
}
}
#pragma GCC visibility pop

namespace peakgate::probe {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HOOK(name)                                      \
  Hook {                                                \
    #name, [] { return reinterpret_cast<void*>(name); } \
  }

struct Hook {
  const char* name;
  void* (*address)();
};

constexpr std::array kHooks{HOOK(cuGetProcAddress),
                            HOOK(cuGetProcAddress_v2),
                            HOOK(cuMemAlloc_v2),
                            HOOK(cuMemAllocManaged),
                            HOOK(cuMemAllocPitch_v2),
                            HOOK(cuMemFree_v2),
                            HOOK(cuMemAllocAsync),
                            HOOK(cuMemAllocAsync_ptsz),
                            HOOK(cuMemAllocFromPoolAsync),
                            HOOK(cuMemAllocFromPoolAsync_ptsz),
                            HOOK(cuMemFreeAsync),
                            HOOK(cuMemFreeAsync_ptsz),
                            HOOK(cuMemCreate),
                            HOOK(cuMemRetainAllocationHandle),
                            HOOK(cuMemRelease),
                            HOOK(cuMemMap),
                            HOOK(cuMemUnmap),
                            HOOK(cuMemAllocHost_v2),
                            HOOK(cuMemHostAlloc),
                            HOOK(cuMemFreeHost),
                            HOOK(cuMemHostRegister_v2),
                            HOOK(cuMemHostUnregister),
                            HOOK(cuStreamBeginCapture_v2),
                            HOOK(cuStreamBeginCapture_v2_ptsz),
                            HOOK(cuStreamEndCapture),
                            HOOK(cuStreamEndCapture_ptsz)};

const Hook* hook_named(const char* name) {
  if (name == nullptr || name[0] != 'c' || name[1] != 'u') return nullptr;
  for (const Hook& hook : kHooks) {
    if (std::strcmp(hook.name, name) == 0) return &hook;
  }
  return nullptr;
}

/// cuGetProcAddress takes a name with no suffix, and the release of CUDA whose signature is wanted.
void use_hook(const char* name, void** function, int version, Number flags) {
  constexpr int kLatestKnown = 13'999;
  constexpr Number kStreamPerThread = 2;
  if (function == nullptr || *function == nullptr || version > kLatestKnown) return;
  int second_from = 3020;
  if (std::strcmp(name, "cuMemHostRegister") == 0) second_from = 6050;
  if (std::strcmp(name, "cuStreamBeginCapture") == 0) second_from = 10'010;
  if (std::strcmp(name, "cuGetProcAddress") == 0) second_from = 12'000;
  const bool is_per_thread = (flags & kStreamPerThread) != 0;
  for (const char* suffix : {"_v2_ptsz", "_ptsz", "_v2", ""}) {
    if ((std::strstr(suffix, "_v2") != nullptr && version < second_from) ||
        (std::strstr(suffix, "_ptsz") != nullptr && !is_per_thread))
      continue;
    std::array<char, 64> full{};
    std::snprintf(full.data(), full.size(), "%s%s", name, suffix);
    const Hook* hook = hook_named(full.data());
    if (hook == nullptr || find_next_symbol(hook->name, record::kCudaDriver) == nullptr) continue;
    *function = hook->address();
    return;
  }
}

using LookUp = void*(void* library, const char* name);

[[gnu::noinline]] LookUp* real_dlsym() {
  static constinit std::atomic<LookUp*> real = nullptr;
  // The oldest version on x86-64, and that on ARM.
  for (const char* version : {"GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (real.load(kRelaxed) != nullptr) break;
    // Through glibc's own, since another preloaded library may have one with no version.
    if (auto* glibcs = reinterpret_cast<LookUp*>(dlvsym(RTLD_NEXT, "dlsym", version)))
      real = reinterpret_cast<LookUp*>(glibcs(RTLD_NEXT, "dlsym"));
  }
  return real.load(kRelaxed);
}

/// A program that has no driver must not find the probe's names.
[[gnu::noinline]] void* look_up(void* library, const Hook& hook) {
  const void* const drivers = find_next_symbol(hook.name, record::kCudaDriver);
  void* const found = real_dlsym()(library, hook.name);
  if (found == hook.address() && drivers == nullptr) {
    void* volatile none = real_dlsym()(RTLD_NEXT, hook.name);  // For its error.
    return none;
  }
  return found != nullptr && found == drivers ? hook.address() : found;
}

}  // namespace
}  // namespace peakgate::probe

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* library, const char* name) noexcept {
  const Hook* hook = library == RTLD_NEXT || thread_is_in_probe ? nullptr : hook_named(name);
  if (hook != nullptr) return look_up(library, *hook);
  // This must be a jump, as -O2 makes it: glibc goes by the return address to know who asks.
  return real_dlsym()(library, name);
}
