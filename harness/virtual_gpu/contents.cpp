// No kernel runs, so each write by one must at least end the truth of what was there.
//
// The Python layer brackets each operator that it sees with `enter` and `leave`, and then stores or
// forgets its results. A kernel inside the brackets may also write the operator's temporaries, so
// it puts in doubt whatever was stored since `enter`. Any other kernel puts in doubt each block
// whose address is on the stack near its launch.
#include "virtual_gpu/contents.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <set>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/contents_stack.h"
#include "virtual_gpu/contents_store.h"
#include "virtual_gpu/locked.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu::contents {
namespace {

constexpr std::size_t kMostCopied = std::size_t{64} << 20;

/// Not malloc, which the probe counts as the program's.
class Pages : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }
  void do_deallocate(void* pages, std::size_t bytes, std::size_t /*alignment*/) override {
    munmap(pages, bytes);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

struct State {
  Pages pages;
  std::pmr::unsynchronized_pool_resource heap{&pages};
  Store store{&heap};
  std::pmr::map<Address, Address> blocks{&heap};  // The ends of those that PyTorch has given out.
  std::pmr::map<std::uintptr_t, std::pmr::set<Range>> graphs{&heap};  // What each may write.
  std::pmr::set<Range>* capture = nullptr;
};

/// An operator of the Python layer that is under way.
struct Scope {
  std::int64_t count = -1;  // What its kernel would have counted, if it reads that back.
  std::size_t most_copied = kMostCopied;
  std::size_t first_write = 0;
  bool has_launched = false;
  bool has_read_made_up = false;
};

struct Thread {
  std::array<Scope, 32> scopes;
  std::size_t depth = 0;
  std::array<Range, 128> latest_writes;
  std::size_t writes = 0;

  Scope* scope() { return depth == 0 ? nullptr : &scopes[std::min(depth, scopes.size()) - 1]; }
};
thread_local constinit Thread thread{};

/// The Python layer has its own, which knows the line.
constinit std::atomic<void (*)()> report_unseen_read = report_native_read;

Range range_of(Address start, std::size_t bytes) { return {start, start + bytes}; }

std::size_t most_copied() { return thread.depth == 0 ? kMostCopied : thread.scope()->most_copied; }

/// Under capture nothing changes yet, and the graph only remembers where.
template <typename Change>
void change(Range range, Change apply) {
  if (range.start == range.end) return;
  const Locked<State> state;
  if (state->capture != nullptr) {
    state->capture->insert(range);
    return;
  }
  apply(state->store);
  thread.latest_writes[thread.writes++ % thread.latest_writes.size()] = range;
}

void doubt(const Locked<State>& state, Range range) {
  if (state->capture != nullptr) {
    state->capture->insert(range);
  } else {
    state->store.doubt(range);
  }
}

Range block_around(const Locked<State>& state, Address address) {
  const auto above = state->blocks.upper_bound(address);
  if (above != state->blocks.begin() && address < std::prev(above)->second) {
    return {std::prev(above)->first, std::prev(above)->second};
  }
  return state->store.known_around(address);  // Nobody has reported its block.
}

[[gnu::no_sanitize("address")]] void doubt_what_is_on_stack() {
  const std::span<const Address> words = nearest_stack();
  const Locked<State> state;
  for (const Address word : words) {
    if (!memory::is_device_address(word)) continue;
    if (const Range block = block_around(state, word); block.start != block.end)
      doubt(state, block);
  }
}

void answer_made_up_read(void* to, std::size_t bytes) {
  Scope* const scope = thread.scope();
  if (scope == nullptr) return report_unseen_read.load()();
  scope->has_read_made_up = true;
  // All of a card's hosts are little-endian.
  if (scope->count >= 0 && (bytes == 4 || bytes == 8)) std::memcpy(to, &scope->count, bytes);
}

}  // namespace

void copy_out(void* to, Address from, std::size_t bytes) {
  if (!peek(to, from, bytes)) answer_made_up_read(to, bytes);
}

void copy(Address to, Address from, std::size_t bytes) {
  change(range_of(to, bytes),
         [&](Store& store) { store.copy(to, range_of(from, bytes), most_copied()); });
}

void fill(Address to, std::span<const std::byte> pattern, std::size_t bytes) {
  const Range range = range_of(to, bytes);
  change(range, [&](Store& store) { store.fill(range, pattern, true); });
}

void forget(Address start, std::size_t bytes) {
  const Range range = range_of(start, bytes);
  change(range, [&](Store& store) { store.forget(range); });
}

bool peek(void* to, Address from, std::size_t bytes) {
  std::memset(to, 0, bytes);
  const Locked<State> state;
  state->store.read(to, range_of(from, bytes));
  return state->store.knowledge(range_of(from, bytes), 1).is_true;
}

void poke(Address to, const void* from, std::size_t bytes, bool is_true) {
  const Range range = range_of(to, bytes);
  change(range, [&](Store& store) { store.write(range, from, is_true, most_copied()); });
}

void kernel_ran() {
  Scope* const scope = thread.scope();
  if (scope == nullptr) return doubt_what_is_on_stack();
  scope->has_launched = true;
  if (scope->first_write == thread.writes) return;
  const std::size_t kept = thread.latest_writes.size();
  const Locked<State> state;
  for (std::size_t back = std::min(thread.writes - scope->first_write, kept); back > 0; --back) {
    doubt(state, thread.latest_writes[(thread.writes - back) % kept]);
  }
}

void begin_capture(std::uintptr_t graph) {
  const Locked<State> state;
  state->capture = &state->graphs[graph];
}

void end_capture() { Locked<State>()->capture = nullptr; }

void replay(std::uintptr_t graph) {
  const Locked<State> state;
  for (const Range range : state->graphs[graph]) doubt(state, range);
}

// For the probe. PyTorch's allocator has given out a block, or taken it back if `change` is
// negative.
PEAKGATE_CALL peakgate_values_block(Address start, std::int64_t change) {
  static const bool has_no_values = std::getenv("PEAKGATE_NO_VALUES") != nullptr;  // For ci/cost.
  if (has_no_values) return kSuccess;
  const Range range = range_of(start, std::abs(change));
  const Locked<State> state;
  state->store.forget(range);
  if (change > 0) {
    state->blocks[start] = range.end;
  } else {
    state->blocks.erase(start);
  }
  return kSuccess;
}

// For the Python layer. attach/values/device.py describes them.

PEAKGATE_CALL peakgate_values_enter(std::int64_t count, std::int64_t most_bytes) {
  ++thread.depth;
  *thread.scope() = {.count = count,
                     .most_copied = std::min<std::size_t>(most_bytes, kMostCopied),
                     .first_write = thread.writes};
  return kSuccess;
}

PEAKGATE_CALL peakgate_values_leave() {
  const Scope scope = *thread.scope();
  --thread.depth;
  return (scope.has_launched ? 1 : 0) | (scope.has_read_made_up ? 2 : 0);
}

PEAKGATE_CALL peakgate_values_on_read(void (*report)()) {
  report_unseen_read = report != nullptr ? report : report_native_read;
  return kSuccess;
}

PEAKGATE_CALL peakgate_values_knowledge(Address start, std::size_t bytes, std::size_t element) {
  const Locked<State> state;
  if (state->capture != nullptr) return 0;
  const Knowledge known = state->store.knowledge(range_of(start, bytes), element);
  return (known.is_whole ? 1 : 0) | (known.is_true ? 2 : 0) | (known.is_uniform ? 4 : 0);
}

PEAKGATE_CALL peakgate_values_read(void* to, Address from, std::size_t bytes) {
  Locked<State>()->store.read(to, range_of(from, bytes));
  return kSuccess;
}

PEAKGATE_CALL peakgate_values_write(Address to, std::size_t bytes, const std::byte* from,
                                    std::size_t from_bytes, std::size_t is_true) {
  const Range range = range_of(to, bytes);
  change(range, [&](Store& store) {
    if (from_bytes < bytes) return store.fill(range, {from, from_bytes}, is_true != 0);
    store.write(range, from, is_true != 0, kMostCopied);
  });
  return kSuccess;
}

PEAKGATE_CALL peakgate_values_forget(Address start, std::size_t bytes) {
  forget(start, bytes);
  return kSuccess;
}

}  // namespace peakgate::virtual_gpu::contents
