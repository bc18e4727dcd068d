#include "probe/device/pinned.h"

#include <algorithm>
#include <mutex>
#include <optional>

#include "probe/ledger/ledger.h"
#include "probe/page_vector.h"
#include "probe/sync.h"

namespace peakgate::probe::pinned {
namespace {

struct Waiting {
  void* block;
  std::size_t bytes;
  std::uint64_t ticket;
};

constinit SpinLock lock;
constinit PageVector<Waiting> waiting;
[[gnu::tls_model("initial-exec")]] thread_local constinit std::uint64_t own_ticket = 0;

template <typename Value>
std::optional<Waiting> take_waiting(Value value, Value Waiting::* field) {
  const InProbe in_probe;
  const std::scoped_lock hold(lock);
  const auto found = std::ranges::find(waiting.all(), value, field);
  if (found == waiting.all().end()) return std::nullopt;
  const Waiting taken = *found;
  *found = waiting.all().back();
  waiting.drop_last();
  return taken;
}

void count(void* block, std::size_t bytes) {
  ledger::add(record::kPinned, ledger::in_space(ledger::Space::kPinned, block), bytes);
}

}  // namespace

void add(void* block, std::size_t bytes) {
  if (own_ticket == 0) return count(block, bytes);
  const InProbe in_probe;
  const std::scoped_lock hold(lock);
  waiting.append({block, bytes, own_ticket});
}

void remove(void* block) {
  if (!take_waiting(block, &Waiting::block))
    ledger::remove(ledger::in_space(ledger::Space::kPinned, block));
}

void hold_under(std::uint64_t ticket) { own_ticket = ticket; }

void count_held(std::uint64_t ticket) {
  while (const auto taken = take_waiting(ticket, &Waiting::ticket))
    count(taken->block, taken->bytes);
}

void abandon() {
  waiting = {};
  lock.unlock();
}

}  // namespace peakgate::probe::pinned
