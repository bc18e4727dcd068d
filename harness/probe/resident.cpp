#include "probe/resident.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <utility>

#include "probe/ledger/counters.h"
#include "probe/mapped_files.h"
#include "probe/sync.h"
#include "record/proc_file.h"

namespace peakgate::probe::resident {
namespace {

struct Walk {
  std::int64_t shared = 0;
  std::int64_t faulted = 0;
};

constinit bool may_share_pages = false;
constinit bool counts_only_own_pages = false;
constinit std::optional<Walk> last_walk;  // Kept only when counting own pages.
constinit std::int64_t next_page_walk_ns = 0;
constinit std::int64_t last_of_files = 0;
/// The highest mark that a restart has wiped out, in the unit of `ru_maxrss`. Any thread reads it.
constinit std::atomic<long> forgotten_peak = 0;

std::int64_t faulted_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return (usage.ru_minflt + usage.ru_majflt) * sysconf(_SC_PAGESIZE);
}

/// Only a walk of the page tables tells shared pages from private ones. It takes milliseconds, so
/// it is left out until there has been a fork, and then given a fixed share of the time. A young
/// worker gets more, or a short life would have too few readings to show a shape.
void update_shared_pages() {
  constexpr int kRestPerWalk = 50;
  constexpr int kWalksPerAge = 24;
  constexpr std::int64_t kLeastWorthAWalk = 128 << 10;
  const std::int64_t start = monotonic_ns();
  if (!may_share_pages || start < next_page_walk_ns) return;
  const std::int64_t faulted = faulted_bytes();
  if (last_walk && faulted - last_walk->faulted < kLeastWorthAWalk) return;

  const record::ProcFile rollup("/proc/self/smaps_rollup");
  const std::int64_t shared_now =
      std::max<std::int64_t>(0, rollup.bytes("\nAnonymous:") - rollup.bytes("\nPrivate_Dirty:"));
  std::int64_t& shared_anonymous_bytes = counters::header().shared_anonymous_bytes;
  if (last_walk) {
    shared_anonymous_bytes -=
        std::clamp<std::int64_t>(last_walk->shared - shared_now, 0, faulted - last_walk->faulted);
  } else {
    shared_anonymous_bytes = shared_now;
  }
  std::int64_t rest = (monotonic_ns() - start) * kRestPerWalk;
  if (counts_only_own_pages) {
    last_walk = Walk{.shared = shared_now, .faulted = faulted};
    rest = std::min(rest, (start - counters::header().started_ns) / kWalksPerAge);
  }
  next_page_walk_ns = start + rest;
}

}  // namespace

bool restart_high_water_mark() {
  const int file = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0) forgotten_peak = usage.ru_maxrss;
  const bool restarted = write(file, "5", 1) == 1;
  close(file);
  return restarted;
}

void begin_new_process() { forgotten_peak = last_of_files = 0; }

bool may_have_risen() {
  static constinit std::int64_t before = 0;
  const std::int64_t now = faulted_bytes();
  return std::exchange(before, now) != now || now == 0;  // Some sandboxes count none.
}

void read() {
  const record::ProcFile status("/proc/self/status");
  const std::int64_t high_water = status.bytes("\nVmHWM:");
  const std::int64_t resident = status.bytes("\nVmRSS:");
  const std::int64_t anonymous = status.bytes("\nRssAnon:");
  const bool measured_before = counters::header().active().contains(record::kRss);
  const bool needs_restart = high_water > resident || !measured_before;
  if (std::min({high_water, resident, anonymous}) < 0 ||
      (needs_restart && !restart_high_water_mark())) {
    if (measured_before) counters::fail(errno != 0 ? errno : EIO);
    return;
  }
  update_shared_pages();

  const std::int64_t foreign = shared(counters::header().foreign_resident_bytes).load();
  const auto set = [&](record::Slot slot, std::int64_t bytes, std::int64_t transient) {
    counters::set_level(slot, std::max<std::int64_t>(0, bytes - foreign),
                        bytes - foreign + std::max<std::int64_t>(0, transient));
  };
  set(record::kRss, resident, high_water - resident);
  // The kernel keeps no mark for private pages. What came and went is taken to have been private,
  // but for the pages of files that were there at the last reading.
  const std::int64_t of_files = status.bytes("\nRssFile:");
  const std::int64_t unmapped =
      std::max<std::int64_t>(0, std::exchange(last_of_files, of_files) - of_files);
  set(record::kPrivate, anonymous - counters::header().shared_anonymous_bytes,
      high_water - resident - unmapped);
  mapped_files::read(of_files);
}

void leave_out(std::int64_t bytes) {
  // The high-water mark so far includes the old amount, so it is settled first.
  read();
  counters::leave_out(bytes);
}

void note_fork() {
  may_share_pages = true;
  next_page_walk_ns = 0;
}

void count_only_own_pages() {
  note_fork();
  counts_only_own_pages = true;
  last_walk.reset();
}

std::int64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * std::int64_t{1'000'000'000}) + now.tv_nsec;
}

}  // namespace peakgate::probe::resident

/// The program's peak would otherwise fall each time that the kernel's mark is restarted.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" [[gnu::visibility("default")]] int getrusage(__rusage_who_t who,
                                                        rusage* usage) noexcept {
  const auto error = static_cast<int>(syscall(SYS_getrusage, who, usage));
  if (error == 0 && who != RUSAGE_CHILDREN) {
    usage->ru_maxrss = std::max(usage->ru_maxrss, peakgate::probe::resident::forgotten_peak.load());
  }
  return error;
}
