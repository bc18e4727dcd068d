// Writes this process's record. No descriptor stays open, so a program that closes them all is
// safe, and a full disk or a limit on files' size gives an error in the record rather than a
// signal. The timeline serialises these calls.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "record/packing.h"

namespace peakgate::probe::record_writer {

/// Starts a record in the folder that the runner named. With no runner, nothing is ever written.
void open();

namespace detail {

inline constinit record::Packing packing;

void append(std::span<const std::uint8_t> packed, std::size_t unpacked_bytes);

}  // namespace detail

template <typename Entry>
void append(const Entry& entry) {
  static constinit std::array<std::uint8_t, record::Packing::kMostBytes<Entry>> packed{};
  detail::append({packed.data(), detail::packing.pack(entry, std::span(packed))}, sizeof entry);
}

/// Appends a fact. A long text is cut.
void append_fact(const char* key, const char* value);

/// From now on, what was appended outlives the process. No system call is needed.
void publish();

/// Both need all the lanes, from before the fork. The child leaves the record to its parent.
void prepare_fork();
void finish_fork_in_child();

}  // namespace peakgate::probe::record_writer
