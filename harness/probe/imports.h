// Keeps what libraries take as they are imported apart from what the program takes.
//
// One thread's outermost import is open at a time. The log gets each host pool's reading as it
// opens, and what it has added as it closes. The timeline serialises these calls.
#pragma once

#include <atomic>
#include <cstdint>

namespace peakgate::probe::imports {

/// The lane of the thread whose import is open, or null.
inline constinit std::atomic<const void*> importer = nullptr;
/// What all the closed imports have added to the heap.
inline constinit std::atomic<std::int64_t> heap_bytes = 0;

/// Whether what the calling thread allocates now is an import's.
bool is_importing();

/// Returns false, and needs no close(), if one is open already.
bool open();
void close();

/// Logs what the open import has added so far. Call it before a sample.
void settle();

/// The program has made a mark or a step, so what is running is more than an import.
inline void abandon() { importer = nullptr; }

}  // namespace peakgate::probe::imports
