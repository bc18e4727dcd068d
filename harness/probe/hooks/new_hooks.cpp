// C++ new and delete, sent through malloc and free as the standard library does. jemalloc and
// tcmalloc bring their own, which would otherwise go past the heap hooks.
#include <algorithm>
#include <cstdlib>
#include <new>

#include "probe/hooks/next_symbol.h"
#include "probe/refusal.h"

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

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists, not expressions.
// On failure the real operator takes over: it runs the new-handler and throws.
#define PEAKGATE_HOOK_NEW(name, symbol, parameters, arguments, specifier)                    \
  [[gnu::visibility("default")]] void* operator name parameters specifier {                  \
    if (void* block = allocate arguments) return block;                                      \
    peakgate::probe::log_refusal(peakgate::record::kHeap, size);                             \
    static constinit peakgate::probe::NextFunction<void* parameters> next(symbol,            \
                                                                          "libstdc++.so.6"); \
    return next.get() arguments;                                                             \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define PEAKGATE_HOOK_DELETE(name, ...)                                         \
  [[gnu::visibility("default")]] void operator name(void* block __VA_OPT__(, )  \
                                                        __VA_ARGS__) noexcept { \
    std::free(block);                                                           \
  }

#define PEAKGATE_HOOK_FAMILY(new_name, delete_name, prefix)                                       \
  PEAKGATE_HOOK_NEW(new_name, prefix, (std::size_t size), (size), )                               \
  PEAKGATE_HOOK_NEW(new_name, prefix "RKSt9nothrow_t", (std::size_t size, NoThrow tag),           \
                    (size, tag), noexcept)                                                        \
  PEAKGATE_HOOK_NEW(new_name, prefix "St11align_val_t", (std::size_t size, Alignment alignment),  \
                    (size, alignment), )                                                          \
  PEAKGATE_HOOK_NEW(new_name, prefix "St11align_val_tRKSt9nothrow_t",                             \
                    (std::size_t size, Alignment alignment, NoThrow tag), (size, alignment, tag), \
                    noexcept)                                                                     \
  PEAKGATE_HOOK_DELETE(delete_name)                                                               \
  PEAKGATE_HOOK_DELETE(delete_name, std::size_t)                                                  \
  PEAKGATE_HOOK_DELETE(delete_name, NoThrow)                                                      \
  PEAKGATE_HOOK_DELETE(delete_name, Alignment)                                                    \
  PEAKGATE_HOOK_DELETE(delete_name, std::size_t, Alignment)                                       \
  PEAKGATE_HOOK_DELETE(delete_name, Alignment, NoThrow)

PEAKGATE_HOOK_FAMILY(new, delete, "_Znwm")
PEAKGATE_HOOK_FAMILY(new[], delete[], "_Znam")
