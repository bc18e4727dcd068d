// What each site, a stack in one pool, holds now and held at the moments that matter.
//
// A moment is not copied when it comes. It gets a new serial number, and a site saves its old total
// when it next changes. Totals are exact; between threads, a moment may miss a concurrent change.
#pragma once

#include <cstdint>

#include "probe/peak/stages.h"
#include "probe/sites/stacks.h"
#include "record/entries.h"

namespace peakgate::probe::sites {

using Id = std::uint32_t;  // 0 is none.

/// What a block stands for at its site.
struct Share {
  Id site = 0;
  std::int64_t bytes = 0;
  bool is_estimate = false;
  stages::Birth birth;  // Of a tensor.
};

/// For a block that is born now. Call it outside the probe. 0 if there is no stack or no more room.
Id find(stacks::Id stack, record::Slot slot);

[[nodiscard]] std::uint64_t digest_of(Id site);

// The ledger calls these, with a lane locked.

void add(const Share& share);
void remove(Id site, std::int64_t bytes);
/// For a block that has outlived its step. Each site keeps the longest life.
void note_life(Id site, std::uint32_t born, std::uint32_t released);
void note_level(record::Slot slot, std::int64_t level);

// These need a Pause.

void end_step();
void begin_stretch();
/// Logs every site that held anything at one of the open stretch's moments.
void log_census(const record::CensusEntry& census);
void forget_all();

/// The open stretch's peak, less what was imported. With no Pause, it may be a moment old.
[[nodiscard]] std::int64_t peak_of(record::Slot slot);

}  // namespace peakgate::probe::sites
