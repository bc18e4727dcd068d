// The C allocation functions. Each forwards to the next allocator, which may be a preloaded one.
#include "probe/hooks/heap_hooks.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "probe/hooks/next_symbol.h"
#include "probe/ledger/ledger.h"
#include "probe/sampler.h"
#include "probe/session.h"

namespace peakgate::probe {
namespace {

/// dlsym allocates. What it asks for while the real functions are being found comes from here,
/// zeroed, and is never given back.
class BootstrapPool {
 public:
  void* allocate(std::size_t size) {
    if (size > bytes_.size()) return nullptr;
    const std::size_t rounded = (size + kAlignment) & ~(kAlignment - 1);
    const std::size_t offset = used_.fetch_add(rounded);
    return offset + rounded <= bytes_.size() ? &bytes_[offset] : nullptr;
  }

  /// The bytes from `block` to the end of the pool; 0 for a block from elsewhere.
  [[nodiscard]] std::size_t room_after(const void* block) const {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(bytes_.data());
    return offset < bytes_.size() ? bytes_.size() - offset : 0;
  }

 private:
  static constexpr std::size_t kAlignment = alignof(std::max_align_t);
  alignas(kAlignment) std::array<char, 16384> bytes_{};
  std::atomic<std::size_t> used_ = 0;
};

constinit BootstrapPool bootstrap;
constinit NextFunction<void*(std::size_t)> next_malloc("malloc", kLibc);
constinit NextFunction<void*(std::size_t, std::size_t)> next_calloc("calloc", kLibc);
constinit NextFunction<void*(void*, std::size_t)> next_realloc("realloc", kLibc);
constinit NextFunction<void(void*)> next_free("free", kLibc);
constinit std::atomic<bool> is_resolved = false;

/// False while this thread is looking up the functions that the look-up itself needs.
bool next_allocator_is_ready() {
  if (is_resolved.load(std::memory_order_acquire)) [[likely]] {
    return true;
  }
  const InProbe in_probe;
  if (in_probe.reentered()) return false;
  next_malloc.get();
  next_calloc.get();
  next_realloc.get();
  next_free.get();
  is_resolved.store(true, std::memory_order_release);
  register_fork_handlers();
  return true;
}

[[gnu::always_inline]] inline void* counted(void* block, std::size_t size) {
  return ledger::add(record::kHeap, block, size);
}

}  // namespace
}  // namespace peakgate::probe

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

// The C library's headers have reserved parameter names; the macro takes lists, not expressions.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t size) noexcept {
  if (!next_allocator_is_ready()) return bootstrap.allocate(size);
  if (sanitizer_has_heap()) return next_malloc.get()(size);
  return counted(next_malloc.get()(size), size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  if (!next_allocator_is_ready()) return bootstrap.allocate(count * size);
  if (sanitizer_has_heap()) return next_calloc.get()(count, size);
  return counted(next_calloc.get()(count, size), count * size);
}

void free(void* block) noexcept {
  if (block == nullptr || bootstrap.room_after(block) != 0 || !next_allocator_is_ready()) return;
  ledger::remove(block);
  next_free.get()(block);
}

void* realloc(void* block, std::size_t size) noexcept {
  if (block == nullptr) return malloc(size);
  if (const std::size_t room = bootstrap.room_after(block); room != 0) {
    void* moved = malloc(size);
    if (moved != nullptr) std::memmove(moved, block, std::min(size, room));
    return moved;
  }
  if (sanitizer_has_heap()) return next_realloc.get()(block, size);
  const Block old = ledger::take(block);
  void* moved = next_realloc.get()(block, size);
  if (moved == nullptr && size != 0) ledger::restore(old);
  return counted(moved, size);
}

void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  std::size_t total = 0;
  if (!__builtin_mul_overflow(count, size, &total)) return realloc(block, total);
  errno = ENOMEM;
  return nullptr;
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  static constinit NextFunction<int(void**, std::size_t, std::size_t)> next("posix_memalign",
                                                                            kLibc);
  if (sanitizer_has_heap()) return next.get()(block, alignment, size);
  const bool is_tensor = size != 0 && size == tensor_being_allocated;
  if (is_tensor) tensor_being_allocated = 0;
  const int error = next.get()(block, alignment, size);
  if (error == 0 && !is_tensor) counted(*block, size);
  if (error == ENOMEM && is_tensor) sampler::log_refusal(peakgate::record::kCpu, size);
  return error;
}

#define PEAKGATE_HOOK_ALLOCATOR(name, parameters, arguments)            \
  void* name parameters noexcept {                                      \
    static constinit NextFunction<void* parameters> next(#name, kLibc); \
    if (sanitizer_has_heap()) return next.get() arguments;              \
    return counted(next.get() arguments, size);                         \
  }

PEAKGATE_HOOK_ALLOCATOR(aligned_alloc, (std::size_t alignment, std::size_t size), (alignment, size))
PEAKGATE_HOOK_ALLOCATOR(memalign, (std::size_t alignment, std::size_t size), (alignment, size))
PEAKGATE_HOOK_ALLOCATOR(valloc, (std::size_t size), (size))
PEAKGATE_HOOK_ALLOCATOR(pvalloc, (std::size_t size), (size))
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)

// The address sanitizer would end a program in which any library comes before its own. The runner
// says the same in ASAN_OPTIONS, for a program that has a function of this name itself.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
