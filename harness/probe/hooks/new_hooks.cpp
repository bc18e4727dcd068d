// C++ new and delete, sent through malloc and free as the standard library does. jemalloc and
// tcmalloc bring their own, which would otherwise go past the heap hooks.
#include <algorithm>
#include <cstdlib>
#include <new>

#include "probe/hooks/heap_hooks.h"
#include "probe/hooks/next_symbol.h"
#include "probe/sampler.h"

namespace {

void* allocate(std::size_t size, const std::nothrow_t& /*tag*/ = std::nothrow_t()) {
  return std::malloc(size);
}

void* allocate(std::size_t size, std::align_val_t alignment,
               const std::nothrow_t& /*tag*/ = std::nothrow_t()) {
  void* block = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  return posix_memalign(&block, boundary, size) == 0 ? block : nullptr;
}

using peakgate::probe::NextFunction;
using peakgate::probe::sanitizer_has_heap;
using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

constexpr const char* kRuntime = "libstdc++.so.6";

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists, not expressions.
// On failure the real operator takes over: it runs the new-handler and throws.
#define PEAKGATE_HOOK_NEW(name, symbol, parameters, arguments, specifier)   \
  [[gnu::visibility("default")]] void* operator name parameters specifier { \
    static constinit NextFunction<void* parameters> next(symbol, kRuntime); \
    if (sanitizer_has_heap()) return next.get() arguments;                  \
    if (void* block = allocate arguments) return block;                     \
    peakgate::probe::sampler::log_refusal(peakgate::record::kHeap, size);   \
    return next.get() arguments;                                            \
  }

#define PEAKGATE_HOOK_DELETE(name, symbol, parameters, arguments)          \
  [[gnu::visibility("default")]] void operator name parameters noexcept {  \
    static constinit NextFunction<void parameters> next(symbol, kRuntime); \
    sanitizer_has_heap() ? next.get() arguments : std::free(block);        \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define PEAKGATE_HOOK_NEW_FAMILY(new_name, prefix)                                                \
  PEAKGATE_HOOK_NEW(new_name, prefix, (std::size_t size), (size), )                               \
  PEAKGATE_HOOK_NEW(new_name, prefix "RKSt9nothrow_t", (std::size_t size, NoThrow tag),           \
                    (size, tag), noexcept)                                                        \
  PEAKGATE_HOOK_NEW(new_name, prefix "St11align_val_t", (std::size_t size, Alignment alignment),  \
                    (size, alignment), )                                                          \
  PEAKGATE_HOOK_NEW(new_name, prefix "St11align_val_tRKSt9nothrow_t",                             \
                    (std::size_t size, Alignment alignment, NoThrow tag), (size, alignment, tag), \
                    noexcept)

#define PEAKGATE_HOOK_DELETE_FAMILY(name, prefix)                                               \
  PEAKGATE_HOOK_DELETE(name, prefix, (void* block), (block))                                    \
  PEAKGATE_HOOK_DELETE(name, prefix "m", (void* block, std::size_t size), (block, size))        \
  PEAKGATE_HOOK_DELETE(name, prefix "RKSt9nothrow_t", (void* block, NoThrow tag), (block, tag)) \
  PEAKGATE_HOOK_DELETE(name, prefix "St11align_val_t", (void* block, Alignment alignment),      \
                       (block, alignment))                                                      \
  PEAKGATE_HOOK_DELETE(name, prefix "mSt11align_val_t",                                         \
                       (void* block, std::size_t size, Alignment alignment),                    \
                       (block, size, alignment))                                                \
  PEAKGATE_HOOK_DELETE(name, prefix "St11align_val_tRKSt9nothrow_t",                            \
                       (void* block, Alignment alignment, NoThrow tag), (block, alignment, tag))

PEAKGATE_HOOK_NEW_FAMILY(new, "_Znwm")
PEAKGATE_HOOK_NEW_FAMILY(new[], "_Znam")
PEAKGATE_HOOK_DELETE_FAMILY(delete, "_ZdlPv")
PEAKGATE_HOOK_DELETE_FAMILY(delete[], "_ZdaPv")
