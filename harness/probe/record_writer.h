// Writes this process's record. No descriptor stays open, so a program that closes them all is
// safe, and a full disk gives an error in the record rather than a signal. The timeline serialises
// these calls.
#pragma once

#include <cstddef>

namespace peakgate::probe::record_writer {

/// Starts a record in the folder that the runner named. With no runner, nothing is ever written.
void open();

void append_bytes(const void* bytes, std::size_t size);

template <typename Entry>
void append(const Entry& entry) {
  append_bytes(&entry, sizeof entry);
}

/// Appends a fact. A long text is cut.
void append_fact(const char* key, const char* value);

/// Writes what was appended.
void flush();

}  // namespace peakgate::probe::record_writer
