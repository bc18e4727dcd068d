// Every such tensor comes from the virtual function allocate(), whichever allocator is behind it.
// So the probe stands in that function's place in the class's table. To see a block that was not
// reported die, it also puts a deleter of its own in front of the block's.
#include "probe/device/allocators.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <utility>

#include "probe/address_map.h"
#include "probe/device/device_memory.h"
#include "probe/device/pinned.h"
#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/libtorch.h"
#include "probe/patching.h"
#include "probe/sync.h"

namespace peakgate::probe::allocators {
namespace {

using Deleter = void(void* context);

/// Stands for c10::DataPtr. The destructor makes the ABI return it through a hidden pointer too.
struct ReturnedBlock {
  void* data;
  Deleter* deleter;
  void* context;
  std::int8_t device_type;
  std::int8_t device;
  ~ReturnedBlock() {}  // NOLINT(modernize-use-equals-default)
};

using Allocate = ReturnedBlock(void* allocator, std::size_t bytes);

struct Allocator {
  Allocate** functions;
};

constexpr const char* kVariable = "_ZN3c104cuda20CUDACachingAllocator9allocatorE";
constexpr std::size_t kAllocatePlace = 2;  // After the two destructors, in every release.
constexpr std::size_t kMostHooks = 8;      // Of each kind.

/// The function behind one hook.
template <typename Function>
struct Hooked {
  std::atomic<Function*> real = nullptr;
  bool is_pinned = false;
};

constinit std::atomic<const Allocator* const*> in_use = nullptr;
constinit std::atomic<Allocate**> latest_class = nullptr;
constinit std::atomic<bool> has_found_pinned = false;
constinit std::atomic<bool> was_silent = false;
constinit SpinLock lock;
constinit std::array<Hooked<Allocate>, kMostHooks> classes{};
constinit std::array<Hooked<Deleter>, kMostHooks> deleters{};
constinit AddressMap data_by_context;  // Where the two differ.
[[gnu::tls_model("initial-exec")]] thread_local constinit std::uint64_t reports = 0;
[[gnu::tls_model("initial-exec")]] thread_local constinit bool is_inside = false;

void give_up() { shared(counters::header().cuda_does_not_report).store(true, kRelaxed); }

/// The number of the hook that is in front of `real` from now on; kMostHooks if all are taken.
template <typename Function>
std::size_t hook_for(std::array<Hooked<Function>, kMostHooks>& all, Function* real,
                     bool is_pinned) {
  for (std::size_t i = 0; i < kMostHooks; ++i) {
    if (all[i].real.load() == nullptr) {
      const InProbe in_probe;
      // A DataPtr that is laid out in another way would have no code in the deleter's place.
      if (Dl_info code{}; dladdr(reinterpret_cast<void*>(real), &code) == 0) break;
      const std::scoped_lock hold(lock);
      if (all[i].real.load() == nullptr) {
        all[i].is_pinned = is_pinned;
        all[i].real = real;
      }
    }
    if (all[i].real.load() == real && all[i].is_pinned == is_pinned) return i;
  }
  return kMostHooks;
}

template <std::size_t kHook>
void release(void* context) {
  const std::uint64_t other = data_by_context.take(number_of(context));
  void* const data = other != 0 ? address_at(other) : context;
  deleters[kHook].is_pinned ? pinned::remove(data) : device_memory::remove_tensor(data);
  deleters[kHook].real.load()(context);
}

constexpr auto kReleaseHooks = []<std::size_t... kHook>(std::index_sequence<kHook...>) {
  return std::array<Deleter*, kMostHooks>{release<kHook>...};
}(std::make_index_sequence<kMostHooks>());

void count_until_released(ReturnedBlock& block, std::size_t bytes, bool is_pinned) {
  const std::size_t hook = hook_for(deleters, block.deleter, is_pinned);
  if (hook == kMostHooks || block.context == nullptr) return give_up();
  block.deleter = kReleaseHooks[hook];
  if (block.context != block.data)
    data_by_context.put(number_of(block.context), number_of(block.data));
  if (is_pinned) return pinned::add(block.data, bytes);
  device_memory::add_tensor(block.device, block.data, bytes);
  libtorch::note_tensor(reinterpret_cast<void*>(deleters[hook].real.load()));
  ++reports;  // For an allocator that has handed the request on to this one.
}

template <std::size_t kHook>
ReturnedBlock allocate(void* allocator, std::size_t bytes) {
  const std::uint64_t reports_before = reports;
  is_inside = true;
  ReturnedBlock block = classes[kHook].real.load()(allocator, bytes);
  is_inside = false;
  if (bytes == 0 || block.data == nullptr || reports != reports_before) return block;
  if (!classes[kHook].is_pinned) was_silent.store(true, kRelaxed);
  count_until_released(block, bytes, classes[kHook].is_pinned);
  return block;
}

constexpr auto kAllocateHooks = []<std::size_t... kHook>(std::index_sequence<kHook...>) {
  return std::array<Allocate*, kMostHooks>{allocate<kHook>...};
}(std::make_index_sequence<kMostHooks>());

void stand_in_for(const Allocator& allocator, bool is_pinned) {
  Allocate* const* const place = &allocator.functions[kAllocatePlace];
  Allocate* const real = __atomic_load_n(place, __ATOMIC_RELAXED);
  if (std::ranges::count(kAllocateHooks, real) > 0) return;
  const std::size_t hook = hook_for(classes, real, is_pinned);
  const std::scoped_lock hold(lock);
  if (hook == kMostHooks || !write_pointer(number_of(static_cast<const void*>(place)),
                                           reinterpret_cast<std::uintptr_t>(kAllocateHooks[hook])))
    give_up();
}

void find_pinned() {
  constexpr const char* kLibrary = "libtorch_cuda.so";
  if (has_found_pinned.load() || find_loaded_library(kLibrary) == nullptr) return;
  const Allocator* allocator = nullptr;
  // The first is of PyTorch 2.8 and later.
  if (void* get = find_next_symbol("_ZN2at16getHostAllocatorEN3c1010DeviceTypeE", kLibrary)) {
    allocator = reinterpret_cast<Allocator* (*)(std::int8_t)>(get)(libtorch::kCudaType);
  } else if (void* old = find_next_symbol("_ZN2at4cuda23getCachingHostAllocatorEv", kLibrary)) {
    allocator = reinterpret_cast<Allocator* (*)()>(old)();
  }
  if (allocator == nullptr) return;
  stand_in_for(*allocator, /*is_pinned=*/true);
  has_found_pinned = true;
}

}  // namespace

void find() {
  if (in_use.load() != nullptr && has_found_pinned.load()) return follow();
  const KeepErrno keep_errno;
  const InProbe in_probe;
  find_pinned();
  if (in_use.load() == nullptr) {
    void* library = find_loaded_library(libtorch::kCudaLibrary);
    if (library == nullptr) return;
    // The linker moves the variable into a program that names it, and leaves the library's unused.
    void* variable = dlsym(RTLD_DEFAULT, kVariable);
    if (variable == nullptr) variable = dlsym(library, kVariable);
    if (variable != nullptr) {
      in_use = static_cast<Allocator**>(variable);
    } else if (void* get = dlsym(library, "_ZN3c104cuda20CUDACachingAllocator3getEv")) {
      static constinit const Allocator* only = nullptr;  // Before PyTorch 2.0 there was no choice.
      only = reinterpret_cast<Allocator* (*)()>(get)();
      in_use = &only;
    }
    dlerror();  // A failed look-up of ours is not the program's to find.
  }
  follow();
}

void follow() {
  const Allocator* const* variable = in_use.load();
  const Allocator* allocator =
      variable == nullptr ? nullptr : __atomic_load_n(variable, __ATOMIC_ACQUIRE);
  if (allocator == nullptr || allocator->functions == latest_class.load()) return;
  const KeepErrno keep_errno;
  const InProbe in_probe;
  stand_in_for(*allocator, /*is_pinned=*/false);
  latest_class = allocator->functions;
}

void note_report() {
  ++reports;
  if (is_silent()) was_silent.store(false, kRelaxed);
}

bool is_silent() { return was_silent.load(kRelaxed); }

bool is_allocating() { return is_inside; }

void note_refusal() { is_inside = false; }

}  // namespace peakgate::probe::allocators
