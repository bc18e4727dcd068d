// What a record's log holds.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "record/layout.h"

namespace peakgate::record {

/// The most that a log's entries may take once unpacked.
inline constexpr std::int64_t kMaxLogBytes = std::int64_t{256} << 20;

enum class EntryKind : std::uint8_t {
  kContext = 1,
  kReading,
  kSample,
  kHeld,
  kOutOfMemory,
  kFact,
  kFile,
  kFrame,
  kCall,
  kStack,
  kCensus,
  kSite,
  kImport,
  kTensor,
  kPeakStep
};

/// What a stretch of an unmarked program was for may only show later, as when an optimizer steps.
enum class Revision : std::uint8_t {
  kNone,
  kStretch,  // The context replaces the one before it, whose steps were none.
  kAll,      // The same, and all that came earlier was set-up.
};

using PhaseName = std::array<char, 64>;

// Each entry starts with its kind, and is packed so that no byte of the log is padding. A reference
// to a field may be misaligned, so pass a copy, as `+entry.frame` is.

/// Says where the samples that follow belong.
struct [[gnu::packed]] ContextEntry {
  EntryKind kind = EntryKind::kContext;
  bool setup = false;     // No mark has been seen yet.
  bool in_epoch = false;  // Inside an Epoch scope.
  bool teardown = false;  // The program's work is over.
  Revision revision = Revision::kNone;
  std::uint32_t epoch = 0;
  std::uint32_t stretch = 0;  // Unchanged by a phase that begins or ends inside a step.
  PhaseName phase{};          // Empty outside any phase.
};

/// One pool's part of the sample that follows. Where an import comes between, there are several.
struct [[gnu::packed]] ReadingEntry {
  EntryKind kind = EntryKind::kReading;
  Slot slot = 0;
  std::int64_t peak = 0;
  std::int64_t end = 0;
  std::int64_t blocks = 0;
  std::int64_t fresh = 0;      // The part of `end` born in this stretch.
  std::int64_t newborn = 0;    // The part of that born in this step.
  std::int64_t collected = 0;  // As Garbage::of_start_up, for the heap.
};

/// What an import has added to one pool since its last reading, and the pool's peak meanwhile.
struct [[gnu::packed]] ImportEntry {
  EntryKind kind = EntryKind::kImport;
  Slot slot = 0;
  std::int64_t peak = 0;
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
};

/// Closes an interval. Readings with no sample after them are torn, and do not count.
struct [[gnu::packed]] SampleEntry {
  EntryKind kind = EntryKind::kSample;
  bool at_step_end = false;
  std::int64_t steps = 0;        // Finished in the whole process so far.
  std::int64_t tensor_work = 0;  // The bytes of all its tensors so far, live or not.
  std::int64_t time_us = 0;      // CLOCK_MONOTONIC.
};

/// At the end of a stretch: what is still live of the blocks born `age` stretches earlier.
struct [[gnu::packed]] HeldEntry {
  EntryKind kind = EntryKind::kHeld;
  Slot slot = 0;
  std::uint8_t age = 0;
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
};

enum class Stage : std::uint8_t { kOther, kForward, kBackward, kRecompute };

/// An allocator refused a request, just after the sample before this.
struct [[gnu::packed]] OutOfMemoryEntry {
  EntryKind kind = EntryKind::kOutOfMemory;
  Slot slot = 0;
  std::int64_t steps = 0;
  std::int64_t requested = 0;
  // Of a GPU.
  std::int64_t free = -1;  // By its driver, if that could be asked.
  std::int64_t idle_in_graphs = 0;
  bool is_expandable = false;
  // Of the tensor that was refused, as in TensorEntry.
  Stage stage = Stage::kOther;
  bool follows_backward = false;  // In the same step.
  std::uint64_t module = 0;
};

/// Something that the Python hooks have learnt. runner/facts.h has the keys.
struct [[gnu::packed]] FactEntry {
  EntryKind kind = EntryKind::kFact;
  std::array<char, 32> key{};
  std::array<char, 224> value{};
};

// Files, frames and stacks are each numbered from 1, in the order of their entries.

struct [[gnu::packed]] FileEntry {
  EntryKind kind = EntryKind::kFile;
  std::array<char, 1024> path{};  // Of a Python source, or of a program or library.
};

struct [[gnu::packed]] FrameEntry {
  EntryKind kind = EntryKind::kFrame;
  bool is_native = false;
  std::uint32_t file = 0;
  std::uint64_t place = 0;  // A Python line, or the offset of a return address.
  std::array<char, 128> function{};
};

/// One frame of the stack that follows, innermost first.
struct [[gnu::packed]] CallEntry {
  EntryKind kind = EntryKind::kCall;
  std::uint32_t frame = 0;
};

struct [[gnu::packed]] StackEntry {
  EntryKind kind = EntryKind::kStack;
  std::uint64_t digest = 0;
};

/// Closes the site entries before it, which are of the stretch so far, as of the last sample.
struct [[gnu::packed]] CensusEntry {
  EntryKind kind = EntryKind::kCensus;
  bool is_provisional = false;  // Taken between samples, in case the process is killed.
};

/// What one stack held in one pool at the moments of a stretch. Its early blocks, born before the
/// first step ended, have an entry of their own: they are seldom part of a growth, and in the heap
/// they are sampled thinly. So have the heap blocks that an import made.
struct [[gnu::packed]] SiteEntry {
  EntryKind kind = EntryKind::kSite;
  Slot slot = 0;
  bool is_early = false;
  bool is_import = false;
  bool is_estimate = false;
  bool has_life = false;  // Some block has outlived its step, and been freed since.
  std::uint32_t stack = 0;
  std::uint32_t born = 0;  // The stretches of the longest such life.
  std::uint32_t released = 0;
  std::int64_t step_peak = 0;     // At the highest peak of any finished step.
  std::int64_t fullest_step = 0;  // At the highest end of any step.
  std::int64_t last_step = 0;
  std::int64_t later_peak = 0;  // At the peak since the last step.
  std::int64_t now = 0;
};

/// What Python's hooks have found a tensor to be. attach/labels.py has the same numbers.
enum class Label : std::uint8_t { kNone, kParameter, kBuffer, kGradient, kOptimizer, kInput };

/// One tensor that lived at some time in the peak step that follows. analysis/peak/peak_step.h has
/// the meanings.
struct [[gnu::packed]] TensorEntry {
  EntryKind kind = EntryKind::kTensor;
  Stage stage = Stage::kOther;
  Label label = Label::kNone;
  bool is_early = false;
  bool has_graph = false;
  bool saw_forward = false;
  bool saw_backward = false;
  bool outlived_backward = false;
  std::uint32_t stack = 0;
  std::uint32_t forward_stack = 0;
  std::uint64_t address = 0;
  std::uint64_t module = 0;  // Its address, which a fact names.
  std::uint64_t outer_module = 0;
  std::int64_t bytes = 0;
  std::int64_t born = 0;
  std::int64_t died = 0;
  std::int64_t steps = 0;
};

/// Closes the tensors before it, and replaces the pool's earlier peak step.
struct [[gnu::packed]] PeakStepEntry {
  EntryKind kind = EntryKind::kPeakStep;
  Slot slot = 0;
  bool has_backward = false;
};

/// Finds the early or the other blocks of a Python stack again in another run.
constexpr std::uint64_t site_digest(std::uint64_t stack_digest, bool is_early) {
  return is_early ? ~stack_digest : stack_digest;
}

using Entry = std::variant<ContextEntry, ReadingEntry, SampleEntry, HeldEntry, OutOfMemoryEntry,
                           FactEntry, FileEntry, FrameEntry, CallEntry, StackEntry, CensusEntry,
                           SiteEntry, ImportEntry, TensorEntry, PeakStepEntry>;

}  // namespace peakgate::record
