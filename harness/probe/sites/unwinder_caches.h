// libunwind keeps 256 KiB of known frames for each thread, which would make every short thread
// start cold and a thousand threads take 256 MiB. It is given a few caches that threads borrow.
#pragma once

#include <cstdint>

#include "probe/sites/library_imports.h"

namespace peakgate::probe::unwinder_caches {

/// Is told of the pages that libunwind takes, or gives back.
using Account = void(std::int64_t bytes);

/// Before libunwind's first use. A build of it that cannot be redirected keeps its own ways.
void take_over(const LibraryImports& imports, Account* account);

/// libunwind may be called only while the thread has one of these, and it is true.
class Loan {
 public:
  Loan();
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  explicit operator bool() const { return has_cache_; }

 private:
  bool has_cache_ = false;
};

/// Other code may come to the addresses of a library that has gone, and its frames will differ.
void forget_frames();

}  // namespace peakgate::probe::unwinder_caches
