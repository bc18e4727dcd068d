// What one run measured, as plain data: the runner's output and the analysis's input.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/peak/peak_step.h"
#include "analysis/pools.h"
#include "analysis/site.h"
#include "analysis/virtual_gpu.h"

namespace peakgate {

template <typename T>
using ByPool = std::map<std::string, T>;
using Environment = std::map<std::string, std::string>;

// The phases that a program gets without naming them.
inline constexpr const char* kSetupPhase = "setup";        // Before the first mark.
inline constexpr const char* kTrainPhase = "train";        // Steps outside any phase.
inline constexpr const char* kWholeRunPhase = "run";       // A program with no marks at all.
inline constexpr const char* kUnmarkedPhase = "unmarked";  // The rest; counts only for its epoch.
inline constexpr const char* kValidationPhase = "validation";
inline constexpr const char* kEpochEndPhase = "epoch_end";
inline constexpr const char* kBetweenStepsPhase = "between_steps";
inline constexpr const char* kLoadPhase = "load";  // A loader worker's.
// These two are only among the figures of the whole run.
inline constexpr const char* kImportsPhase = "imports";
inline constexpr const char* kTeardownPhase = "teardown";  // All that follows the training.

inline constexpr const char* kMainRole = "main";

/// In one run, whether it is measured or read from a file.
inline constexpr std::size_t kMostProcesses = 65'536;

enum class Duty : std::uint8_t {
  kTrainer,
  kWorker,  // Of a DataLoader. Many processes may share a role, one after another.
  kHelper,  // Any other process. Those that run the same thing share a role.
};

struct Role {
  std::string name = kMainRole;
  Duty duty = Duty::kTrainer;
  std::optional<int> rank;
  int prefetch = 0;  // The batches that a worker may be ahead.
};

/// What gave a process its epochs and its steps, in words; empty if it has none.
struct Sources {
  std::string epochs;
  std::string steps;

  [[nodiscard]] bool is_framework() const { return epochs == "Lightning" || epochs == "Trainer"; }
};

/// The part of a distributed job that was measured.
struct Ranks {
  std::string job;
  int world_size = 1;
  std::set<int> measured;
};

struct Held {
  Bytes bytes = 0;
  std::int64_t blocks = 0;
};

struct Reading {
  Bytes peak = 0;
  Bytes end = 0;
  std::int64_t blocks = 0;  // Live at the end; 0 in a pool that is not counted by block.
  Bytes fresh = 0;          // The part of `end` born in this stretch.
  Bytes newborn = 0;        // The part of that born in this step.
  Bytes collected = 0;      // What Python's collector has freed so far of start-up's garbage.
  // What imports and loading have added by the end, or a fork has handed down; none in tensors.
  Held imported;
  Bytes imported_at_peak = 0;  // `peak` less this is the peak of the program's own memory.

  /// The level in which to look for growth, which one large collection would otherwise hide.
  [[nodiscard]] Bytes uncollected() const { return end + collected; }
};

/// The time between two samples: a step, several thinned steps, or what lies around them.
struct Interval {
  enum class Place : std::uint8_t {
    kInside,
    kBetweenEpochs,  // Counts for the peak of the epoch before, not for its end.
    kTeardown,       // The same, and only in tensor pools.
  };

  std::size_t stretch = 0;
  std::string phase;  // Its stretch's, unless a phase is open inside a step.
  std::int64_t steps = 0;
  bool at_step_end = false;
  Bytes tensor_work = 0;    // Allocated in it, live or not.
  std::int64_t end_us = 0;  // By a clock that all the processes share.
  Place place = Place::kInside;
  bool wraps_up = false;  // It follows a validation that was found, and frees what that collected.
};

/// One unbroken visit to a phase: the intervals from `first` up to, not including, `last`.
struct Stretch {
  int epoch = 0;
  std::string phase;
  std::int64_t steps = 0;
  std::size_t first = 0;
  std::size_t last = 0;
  /// At its end: what is still live of the blocks born in each of the last few stretches.
  ByPool<std::map<std::size_t, Held>> held;
};

/// What one stack held at the moments of a stretch, as record::SiteEntry has them.
struct SiteCount {
  std::shared_ptr<const Origin> origin;
  std::uint64_t digest = 0;  // Finds these blocks of a Python stack again in another run.
  bool is_early = false;
  bool is_import = false;
  bool is_estimate = false;
  std::optional<Life> life;
  Bytes step_peak = 0;
  Bytes fullest_step = 0;
  Bytes last_step = 0;
  Bytes later_peak = 0;
  Bytes now = 0;
};

/// The sites of a stretch up to the end of an interval.
struct Census {
  std::size_t interval = 0;
  ByPool<std::vector<SiteCount>> pools;
};

/// The heap that Python's collector has freed, of what was born after the first step.
struct Garbage {
  Bytes sure = 0;
  /// With what it freed after the last step, when the loop's variables may have gone.
  Bytes possible = 0;
  bool is_collected = false;  // At every step, so that none of it is in the levels.

  /// What may be in the levels at the ends of steps.
  [[nodiscard]] Bytes in_levels() const { return is_collected ? 0 : sure; }
};

/// The most that a process had mapped by itself, before the first step's end and after it.
using Mapped = std::array<Bytes, 2>;

/// One process through time. Every pool has a reading for every interval; no stretch is empty.
struct Trace {
  Role role;
  Sources sources;
  bool is_python = false;
  bool has_late_optimizer = false;  // Python made one after training had begun.
  std::int64_t late_states = 0;  // Parameters that got an optimizer's state after its first step.
  bool is_forked = false;
  Garbage garbage;
  Mapped mapped{};
  std::int64_t start_us = 0;
  std::vector<Stretch> stretches;
  std::vector<Interval> intervals;
  ByPool<std::vector<Reading>> pools;
  std::vector<Census> censuses;
  std::map<int, std::vector<Holder>> holders;  // By the number of a question of --explain.
  ByPool<PeakStep> peak_steps;                 // Only in a process that trains.
  ByPool<Bytes> capacities;                    // Of the pools that have a limit of their own.
  ByPool<std::string> largest;  // The file, or the kind of descriptor, that has most of a pool.
  ByPool<Bytes> in_graphs;      // The most that graphs' pools have had of a reserved pool.

  [[nodiscard]] int epoch_of(std::size_t interval) const {
    return stretches[intervals[interval].stretch].epoch;
  }

  [[nodiscard]] std::int64_t steps() const {
    std::int64_t all = 0;
    for (const Stretch& stretch : stretches) all += stretch.steps;
    return all;
  }

  /// As `stretch.last`, but past the intervals that wrap it up.
  [[nodiscard]] std::size_t end_of(const Stretch& stretch) const {
    std::size_t end = stretch.last;
    while (end < intervals.size() && intervals[end].wraps_up) ++end;
    return end;
  }
};

/// A point in training. All numbers count from 0.
struct Moment {
  int epoch = 0;
  std::string phase;
  std::int64_t step = 0;  // Among the phase's steps in that epoch.
};

/// Where a GPU's bytes were when it refused a request.
struct CardAccount {
  Bytes tensors = 0;
  Bytes cached = 0;     // The rest of the allocator's, but for the next.
  Bytes in_graphs = 0;  // Kept for graphs, with no live tensor in it.
  Bytes other = 0;
  std::optional<Bytes> elsewhere;  // The context, and other processes.
  std::optional<Bytes> free;
  bool is_fragmented = false;
};

struct OutOfMemoryEvent {
  std::string pool;
  std::string process;
  Moment moment;
  bool fatal = false;  // Otherwise the program caught the error and went on.
  /// Any size at all, so it is never added to. A host limit is not reached by any one request.
  std::optional<std::uint64_t> requested;
  std::optional<Bytes> limit;
  std::optional<Bytes> tree_resident;  // Of all the processes, when the runner stopped them.
  ByPool<Held> live;
  std::string stage;  // As in Composition, and so is the next. Both may be empty.
  std::string module;
  // What the probe saw of a GPU.
  std::optional<Bytes> free;
  Bytes idle_in_graphs = 0;
  bool is_expandable = false;
  // What the analysis adds to a fatal one there.
  std::optional<CardAccount> account;
  Attribution cause;
};

enum class Outcome : std::uint8_t { kCompleted, kOutOfMemory, kTimedOut, kFailed };

struct Gpu {
  std::string model;
  Bytes memory = 0;
  std::optional<Bytes> context;  // With its modules, where the driver surely gave that.
};

struct Measurement {
  Outcome outcome = Outcome::kCompleted;
  Remark reason;              // Why it did not complete.
  Remark blind_spot;          // Why, even if it did, the figures cannot be trusted.
  bool is_garbled = false;    // Its record or its steps are wrong, so no figure is evidence.
  bool saw_training = false;  // Some process used LibTorch or made a mark.
  std::vector<Remark> notes;
  std::vector<Trace> processes;   // "main" first; those that share a role are together.
  std::vector<Trace> bystanders;  // Too small for a role; they count only in the tree's total.
  std::optional<Ranks> ranks;
  bool has_python = false;
  bool has_joined_alone = false;            // Under --world-size, it has made a process group.
  std::optional<std::int64_t> epoch_steps;  // Of a real epoch, if a trial cut its own short.
  bool lacks_cuda = false;                  // The first process's LibTorch was built without it.
  ByPool<std::string> unmeasured;
  std::vector<OutOfMemoryEvent> out_of_memory;
  ByPool<Gpu> gpus;
  Bytes host_capacity = 0;  // What the machine, or its cgroup, would let the run take.
  std::optional<VirtualRun> virtual_run;  // Set if its GPUs were virtual.
  Environment environment;
  Environment packages;  // What else was imported or loaded, with its release if that is known.
  std::string batch;     // The shapes of the first that was trained on.
};

}  // namespace peakgate
