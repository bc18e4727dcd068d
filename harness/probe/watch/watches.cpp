#include "probe/watch/watches.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "probe/autograd_threads.h"
#include "probe/ledger/counters.h"
#include "probe/resident.h"
#include "probe/session.h"
#include "probe/sites/stacks.h"
#include "probe/watch/watch.h"
#include "probe/watch/watch_pools.h"
#include "probe/watch/watch_sites.h"

struct peakgate_watch_v1 {
  peakgate::probe::Watch watch;
  pid_t process;
  peakgate_watch_v1* next = nullptr;
  std::int64_t bytes_left_out = 0;
  peakgate::probe::watch_pools::Problem problem{};
  peakgate::probe::Watch::Sentence fault{};
  peakgate::probe::watch_sites::Text sites{};
};

namespace peakgate::probe::watches {
namespace {

using Handle = peakgate_watch_v1;

constinit SpinLock lock;
constinit Handle* first = nullptr;
constinit std::atomic<Slots> slots_with_sites = 0;

/// Needs the lock.
void publish_slots() {
  Slots all = 0;
  Slots with_sites = 0;
  for (const Handle* handle = first; handle != nullptr; handle = handle->next) {
    all |= handle->watch.slots();
    if (handle->watch.takes_sites()) with_sites |= handle->watch.slots();
  }
  watched_slots = all;
  slots_with_sites = with_sites;
}

void leave_out_pages(Handle& handle) {
  const auto bytes = static_cast<std::int64_t>(sizeof handle + handle.watch.mapped_bytes());
  if (bytes == handle.bytes_left_out) return;
  counters::leave_out(bytes - std::exchange(handle.bytes_left_out, bytes));
}

template <typename Change>
void change_watches_of(Slots slots, Change change) {
  const std::scoped_lock hold(lock);
  for (Handle* handle = first; handle != nullptr; handle = handle->next) {
    if ((handle->watch.slots() & slots) == 0) continue;
    change(handle->watch);
    leave_out_pages(*handle);
  }
}

/// Not inlined, so that only a thread that reads its stack needs the room for it.
[[gnu::noinline]] void add_with_stack(Block block) {
  const CallStack stack;
  const bool works_for_backward = stack.python().empty() && stacks::is_on_autograd_thread();
  change_watches_of(only(block.slot),
                    [&](Watch& watch) { watch.add(block, works_for_backward ? nullptr : &stack); });
}

void stop(Handle& handle) {
  const std::scoped_lock hold(lock);
  Handle** link = &first;
  while (*link != nullptr && *link != &handle) link = &(*link)->next;
  if (*link != nullptr) *link = handle.next;
  publish_slots();
}

void find_problem(Handle& handle) {
  if (handle.problem[0] != '\0') return;
  const char* problem = watch_pools::blind_spot_of(handle.watch.slots());
  if (!handle.watch.is_whole() || counters::header().failure == ENOMEM) {
    problem = "the probe ran out of memory for its tables";
  }
  if (handle.process != getpid()) problem = "this is the child of a fork; measure within the child";
  std::snprintf(handle.problem.data(), handle.problem.size(), "%s", problem);
}

}  // namespace

void add(Block block) {
  const KeepErrno keep_errno;
  if ((slots_with_sites & only(block.slot)) != 0) return add_with_stack(block);
  change_watches_of(only(block.slot), [&](Watch& watch) { watch.add(block, nullptr); });
}

void remove(Block block) {
  change_watches_of(only(block.slot), [&](Watch& watch) { watch.remove(block); });
}

void note_backward() {
  if (slots_with_sites == 0 || thread_is_in_probe || stacks::is_on_autograd_thread()) return;
  const InProbe in_probe;
  const CallStack stack;
  change_watches_of(slots_with_sites, [&](Watch& watch) { watch.note_backward(stack); });
}

void abandon_all() {
  first = nullptr;
  publish_slots();
  lock.unlock();
}

}  // namespace peakgate::probe::watches

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

extern "C" peakgate_watch_v1* peakgate_watch_open_v1(const char* pool, int groups,
                                                     std::int64_t repetitions, int with_sites) {
  const KeepErrno keep_errno;
  if (with_sites != 0) watch_sites::start();
  autograd_threads::wait_until_idle();
  const InProbe in_probe;
  if (in_probe.reentered()) return nullptr;
  auto* pages = map_own_pages<peakgate_watch_v1>();
  if (pages == nullptr) return nullptr;
  watch_pools::Problem problem{};
  const Slots slots =
      pool != nullptr ? watch_pools::named(pool, problem) : watch_pools::in_groups(groups);
  auto* handle = new (pages) peakgate_watch_v1{
      .watch = {slots, repetitions, with_sites != 0}, .process = getpid(), .problem = problem};
  watches::leave_out_pages(*handle);
  const std::scoped_lock hold(watches::lock);
  handle->next = std::exchange(watches::first, handle);
  watches::publish_slots();
  return handle;
}

extern "C" void peakgate_watch_end_repetition_v1(peakgate_watch_v1* watch) {
  autograd_threads::wait_until_idle();
  const InProbe in_probe;
  const std::scoped_lock hold(watches::lock);
  watch->watch.end_repetition();
  watches::publish_slots();
}

extern "C" const char* peakgate_watch_stop_v1(peakgate_watch_v1* watch) {
  autograd_threads::wait_until_idle();
  const KeepErrno keep_errno;
  const InProbe in_probe;
  watches::stop(*watch);
  watches::find_problem(*watch);
  return watch->problem.data();
}

extern "C" int peakgate_watch_read_v1(peakgate_watch_v1* watch, int index,
                                      peakgate_watch_figures_v1* figures) {
  if (index < 0) {
    *figures = watch->watch.figures_together();
    return 1;
  }
  const Slots slots = watch_pools::measured(watch->watch.slots());
  for (peakgate::record::Slot slot = 0; can_watch(slot); ++slot) {
    if ((slots & only(slot)) == 0 || index-- > 0) continue;
    *figures = watch->watch.figures_of(slot);
    return 1;
  }
  return 0;
}

extern "C" const char* peakgate_watch_fault_v1(peakgate_watch_v1* watch, const char* pool,
                                               int figure, std::int64_t limit) {
  const KeepErrno keep_errno;
  const InProbe in_probe;
  if (const auto slot = watch_pools::slot_named(pool))
    watch->fault = watch->watch.fault_in(*slot, static_cast<Watch::Figure>(figure), limit);
  return watch->fault.data();
}

extern "C" const char* peakgate_watch_sites_v1(peakgate_watch_v1* watch, const char* pool,
                                               int figure) {
  const KeepErrno keep_errno;
  const InProbe in_probe;
  watch->sites[0] = '\0';
  if (const auto slot = watch_pools::slot_named(pool); slot && watch->process == getpid()) {
    watch_sites::describe(watch->watch, *slot, static_cast<Watch::Figure>(figure), watch->sites);
  }
  return watch->sites.data();
}

extern "C" void peakgate_watch_close_v1(peakgate_watch_v1* watch) {
  if (watch->process != getpid()) return;
  const Session session;
  watches::stop(*watch);
  // The high-water mark includes the watch's pages, so it is settled while they are left out.
  if (session && counters::header().pid != 0) resident::read();
  counters::leave_out(-watch->bytes_left_out);
  watch->watch.clear();
  munmap(watch, sizeof *watch);
}
