// The probe's life in a process: start, fork and exit.
#include "probe/session.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "probe/alarm.h"
#include "probe/device/allocators.h"
#include "probe/device/pinned.h"
#include "probe/hooks/mappings.h"
#include "probe/imports.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/libtorch.h"
#include "probe/peak/peak_steps.h"
#include "probe/python/free_tuples.h"
#include "probe/python/python_attach.h"
#include "probe/record_writer.h"
#include "probe/resident.h"
#include "probe/sampler.h"
#include "probe/sites/stacks.h"
#include "probe/watch/watches.h"

namespace peakgate::probe {
namespace {

constinit SpinLock session_lock;
constinit Timeline process_timeline;
constinit bool is_started = false;
[[gnu::tls_model("initial-exec")]] thread_local constinit bool holds_locks_for_fork = false;

void start() {
  is_started = true;
  record_writer::open();
  process_timeline.start();
}

void before_fork() {
  // A signal handler that interrupted the probe may fork; this thread then holds a lock already.
  holds_locks_for_fork = !thread_is_in_probe;
  if (!holds_locks_for_fork) return;
  thread_is_in_probe = true;
  session_lock.lock();
  lanes::All::lock();
  record_writer::prepare_fork();
  // A Python program's pages stay its own when it forks, or its figure would jump with the life of
  // each loader worker.
  if (!counters::header().follows_python) resident::note_fork();
}

void after_fork_in_parent() {
  if (!holds_locks_for_fork) return;
  lanes::All::unlock();
  session_lock.unlock();
  thread_is_in_probe = false;
}

/// The child starts a timeline and a record of its own. It keeps the blocks that it inherited,
/// unless it is a Python program's.
void after_fork_in_child() {
  if (!holds_locks_for_fork) return;
  record_writer::finish_fork_in_child();
  record::Header& header = counters::header();
  header.steps = 0;
  header.is_forked = true;
  header.garbage = {};
  header.most_mapped = {};
  header.shared_files = {};
  header.setup_samples = 1;
  header.used_tensors = header.has_own_marks = header.steps_are_marked = false;
  header.has_trained = header.reached_step_limit = false;
  header.exit = record::Exit::kNone;
  ledger::forget_sites();
  watches::abandon_all();
  mappings::abandon();
  pinned::abandon();
  alarm::reset();
  imports::abandon();
  imports::heap_bytes = 0;
  sampler::reset();
  resident::begin_new_process();
  if (header.follows_python) {
    ledger::forget_all();
    free_tuples::forget();
    resident::count_only_own_pages();
  }
  process_timeline = {};
  is_started = false;
  after_fork_in_parent();
  const Session session;
}

/// A program with its own malloc, or with a sanitizer's, goes past the ledger.
bool malloc_reaches_the_ledger() {
  void* volatile block = std::malloc(1);
  const bool counted = static_cast<bool>(ledger::take(block));
  std::free(block);
  return counted;
}

void finish(record::Exit exit, int status) {
  // The child of a vfork shares this memory, and has no record of its own.
  if (counters::header().pid != getpid()) return;
  if (exit == record::Exit::kOrderly) libtorch::note_runtime(/*at_exit=*/true);
  const Session session;
  if (!session) return;
  sampler::sample();
  sampler::take_census();
  peak_steps::log_all();
  counters::header().exit = exit;
  counters::header().exit_status = static_cast<std::uint8_t>(status);
}

[[gnu::constructor]] void on_load() {
  const bool heap_is_hooked = malloc_reaches_the_ledger();
  register_fork_handlers();
  on_exit([](int status, void* /*unused*/) { counters::header().exit_status = status; }, nullptr);
  {
    const Session session;
    counters::header().heap_is_hooked = heap_is_hooked;
    record::set_name(counters::header().program, program_invocation_name);
  }
  mappings::find_real_functions();
  python::watch_for_start();
  // Shells and compilers are spared the unwinder. Other programs get it with their first mark.
  if (!libtorch::is_loaded()) return;
  libtorch::note_library();
  stacks::start_native();
  allocators::find();
}

// Runs before LibTorch's destructors and, since it is registered later, before the handler above.
[[gnu::destructor]] void on_unload() { finish(record::Exit::kOrderly, 0); }

}  // namespace

Session::Session() {
  if (!*this) return;
  // Writing the log is a cancellation point, and a mark is a destructor.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  session_lock.lock();
  if (!is_started) start();
}

Session::~Session() {
  if (!*this) return;
  record_writer::publish();
  session_lock.unlock();
  pthread_setcancelstate(cancel_state_, nullptr);
}

Timeline& Session::timeline() { return process_timeline; }

void exit_if_at_step_limit() {
  if (!counters::header().reached_step_limit) return;
  // Not exit(): static destructors would run under the program's other threads.
  std::fflush(nullptr);
  _exit(0);
}

void register_fork_handlers() {
  static constinit std::atomic<bool> registered = false;
  if (!registered.exchange(true)) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  }
}

}  // namespace peakgate::probe

extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  peakgate::probe::finish(peakgate::record::Exit::kImmediate, status);
  while (true) syscall(SYS_exit_group, status);  // No look-up: this may be a signal handler.
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
