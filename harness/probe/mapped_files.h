// The pool `mapped`: the resident pages of the files that the program has mapped by itself.
//
// Only a walk of the page tables tells them from the pages of its libraries, and that is slow. So
// between walks the level follows the kernel's count of both, and a walk comes when it has risen.
#pragma once

#include <cstddef>
#include <cstdint>

namespace peakgate::probe::mapped_files {

// Any thread may call these two.
void add(const void* address, std::size_t bytes);
void remove(const void* address);

/// `of_all_files` is the kernel's count. A walk also notes which file has the most. The timeline
/// serialises these calls.
void read(std::int64_t of_all_files);

/// For the child of a fork, which has none of the pages.
void abandon();

}  // namespace peakgate::probe::mapped_files
