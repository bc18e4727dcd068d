#include "probe/peak/peak_steps.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "probe/address_map.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/page_vector.h"
#include "probe/record_writer.h"

namespace peakgate::probe::peak_steps {
namespace {

using Id = std::uint32_t;  // Of a record, from 1.

/// A step with more is cut into parts, and live tensors past it are not followed.
constexpr std::size_t kMostRecords = 1 << 17;
constexpr std::int64_t kMostDeadInWindow = kMostRecords / 4;

struct Tensor {
  record::TensorEntry entry;  // With the pool's own times; `bytes` is 0 in a free record.
  stages::Counts at_birth;
  Id next = 0;  // In the list that it is in, once dead.
  record::Slot slot = 0;
};

struct Window {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t peak = 0;
  std::uint32_t backwards = 0;  // The count as it began; once it has ended, how many it had.
};

struct Pool {
  std::int64_t clock = 0;
  std::int64_t level = 0;
  std::int64_t logged_peak = 0;
  Window open;
  Window best;
  Id dead = 0;  // Of the open window.
  Id kept = 0;
  std::int64_t dead_count = 0;
};

struct State {
  PageVector<Tensor> records;
  BlockTable live;  // With the record's number as `birth`.
  Id spare = 0;
  std::array<Pool, record::kHeap> pools{};
  std::int64_t level = 0;
  std::int64_t unexplained = 0;
  std::int64_t unexplained_when_asked = 0;
  std::size_t bytes_left_out = 0;
};

constinit SpinLock lock;
constinit State state;

Tensor& at(Id id) { return state.records[id - 1]; }

bool is_unexplained(const record::TensorEntry& entry) {
  return entry.stage == record::Stage::kOther && entry.label == record::Label::kNone;
}

void push(Id& list, Id id) { at(id).next = std::exchange(list, id); }

void give_back(Id id) {
  at(id).entry.bytes = 0;
  push(state.spare, id);
}

Id new_record() {
  Id id = state.spare;
  if (id != 0) {
    state.spare = at(id).next;
  } else if (state.records.size() < kMostRecords && state.records.append({})) {
    id = state.records.size();
  }
  if (id != 0 && !state.live.reserve_one()) give_back(std::exchange(id, 0));
  const std::size_t bytes = state.records.mapped_bytes() + state.live.mapped_bytes();
  if (bytes != state.bytes_left_out)
    counters::leave_out(
        static_cast<std::int64_t>(bytes - std::exchange(state.bytes_left_out, bytes)));
  return id;
}

void note_life(Tensor& tensor) {
  const stages::Counts now = stages::counts();
  tensor.entry.saw_forward = now.forwards != tensor.at_birth.forwards;
  tensor.entry.saw_backward = now.backwards != tensor.at_birth.backwards;
  tensor.entry.outlived_backward = now.backward_ends != tensor.at_birth.backward_ends;
  tensor.entry.steps = now.steps - tensor.at_birth.steps;
}

void close_window(Pool& pool) {
  const std::uint32_t backwards = stages::counts().backwards;
  if (pool.open.peak > pool.best.peak) {
    while (pool.kept != 0) give_back(std::exchange(pool.kept, at(pool.kept).next));
    pool.best = {pool.open.begin, pool.clock, pool.open.peak, backwards - pool.open.backwards};
  }
  while (pool.dead != 0) {
    const Id id = std::exchange(pool.dead, at(pool.dead).next);
    at(id).entry.born <= pool.best.end ? push(pool.kept, id) : give_back(id);
  }
  pool.dead_count = 0;
  pool.open = {.begin = pool.clock, .backwards = backwards};
}

void log(record::Slot slot) {
  Pool& pool = state.pools[slot];
  const Window& best = pool.best;
  for (Tensor& tensor : state.records.all()) {
    if (tensor.slot != slot || tensor.entry.bytes == 0 || tensor.entry.born > best.end) continue;
    if (tensor.entry.died == 0) note_life(tensor);
    record::TensorEntry entry = tensor.entry;
    entry.born = std::max<std::int64_t>(0, entry.born - best.begin);
    entry.died = entry.died == 0 || entry.died > best.end ? 0 : entry.died - best.begin;
    record_writer::append(entry);
  }
  record_writer::append(record::PeakStepEntry{.slot = slot, .has_backward = best.backwards > 0});
  pool.logged_peak = best.peak;
}

template <typename IsDue>
void close_windows(IsDue is_due) {
  const std::scoped_lock hold(lock);
  for (const record::Slot slot : counters::header().active()) {
    if (slot >= record::kHeap) break;
    close_window(state.pools[slot]);
    if (is_due(state.pools[slot])) log(slot);
  }
}

void end_life(Id id) {
  Tensor& tensor = at(id);
  Pool& pool = state.pools[tensor.slot];
  tensor.entry.died = ++pool.clock;
  note_life(tensor);
  pool.level -= tensor.entry.bytes;
  state.level -= tensor.entry.bytes;
  if (is_unexplained(tensor.entry)) state.unexplained -= tensor.entry.bytes;
  push(pool.dead, id);
  if (++pool.dead_count >= kMostDeadInWindow) close_window(pool);
}

}  // namespace

void add(Block block, const stages::Birth& birth) {
  if (block.bytes == 0) return;
  const std::scoped_lock hold(lock);
  const Id id = new_record();
  if (id == 0) return;
  Pool& pool = state.pools[block.slot];
  const auto bytes = static_cast<std::int64_t>(block.bytes);
  const stages::Counts now = stages::counts();
  if (const Block same = state.live.insert({.address = block.address, .birth = id}))
    end_life(same.birth);
  at(id) = {.entry = {.stage = birth.stage,
                      .is_early = now.steps == 0,
                      .has_graph = birth.has_graph,
                      .stack = birth.stack,
                      .forward_stack = birth.forward_stack,
                      .address = ledger::address_of(block),
                      .module = birth.module,
                      .outer_module = birth.outer_module,
                      .bytes = bytes,
                      .born = ++pool.clock},
            .at_birth = now,
            .slot = static_cast<record::Slot>(block.slot)};
  pool.open.peak = std::max(pool.open.peak, pool.level += bytes);
  state.level += bytes;
  if (is_unexplained(at(id).entry)) state.unexplained += bytes;
}

void remove(Block block) {
  const std::scoped_lock hold(lock);
  if (const Block known = state.live.erase(block.address)) end_life(known.birth);
}

void end_window() {
  static constexpr std::int64_t kLeastRise = 16 << 20;
  if (stages::are_steps_doubted()) return;
  close_windows([](const Pool& pool) {
    return pool.best.peak > pool.logged_peak + std::max(kLeastRise, pool.logged_peak / 4);
  });
}

void log_all() {
  close_windows([](const Pool& pool) { return pool.best.peak > 0; });
}

void label(void* address, record::Label label, std::uint64_t module) {
  const std::scoped_lock hold(lock);
  using enum ledger::Space;
  for (const ledger::Space space : {kHost, kDevice, kPinned}) {
    const Block known = state.live.at(number_of(ledger::in_space(space, address)));
    if (!known) continue;
    record::TensorEntry& entry = at(known.birth).entry;
    if (entry.label != record::Label::kNone && entry.label <= label) return;
    if (is_unexplained(entry)) state.unexplained -= entry.bytes;
    entry.label = label;
    if (module != 0) entry.module = entry.outer_module = module;
    state.unexplained_when_asked = std::min(state.unexplained_when_asked, state.unexplained);
    return;
  }
}

bool wants_labels() {
  constexpr int kNotableShare = 20;
  const std::scoped_lock hold(lock);
  if (state.unexplained - state.unexplained_when_asked <= state.level / kNotableShare) return false;
  state.unexplained_when_asked = state.unexplained;
  return true;
}

void abandon() {
  state = {};
  lock.unlock();
}

}  // namespace peakgate::probe::peak_steps
