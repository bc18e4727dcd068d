// NCCL. Small tensors really go from rank to rank, since ranks agree through them on sizes, seeds
// and pickled objects. Large ones are not sent, and what they would have filled becomes unknown.
//
// Each operation sends at once and receives at the end of its group, so that ranks which exchange
// within a group, or which share a thread, do not wait for each other.
//
// A rank that is alone gets from every other what it has just sent to itself.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/communicator.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

/// From one rank to one other.
constexpr std::size_t kMostBytes = std::size_t{1} << 20;

constexpr int kEveryRank = -1;
constexpr int kNoColour = -1;

enum Reduction : std::uint8_t { kSum, kProduct, kMost, kLeast, kMean, kScaledSum };

struct Id {
  std::array<char, 128> name;
};

thread_local int open_groups = 0;
thread_local std::vector<std::function<void()>> receipts;
thread_local Message sent_to_self;

int finish() {
  if (open_groups > 0) return kSuccess;
  for (const auto& receive : std::exchange(receipts, {})) receive();
  return kSuccess;
}

/// By ncclDataType_t: integers of 8, 32 and 64 bits; half, float, double, bfloat16; and float8.
std::size_t bytes_of(std::size_t count, int type) {
  constexpr std::array<std::size_t, 12> kBytes = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  if (type < 0 || type >= std::ssize(kBytes)) refuse("this data type of NCCL's");
  return count * kBytes.at(type);
}

template <typename T>
void reduce_as(std::vector<Message>& parts, int reduction) {
  auto* const total = reinterpret_cast<T*>(parts.front().bytes.data());
  for (std::size_t i = 0; i < parts.front().bytes.size() / sizeof(T); ++i) {
    for (const Message& part : std::span(parts).subspan(1)) {
      const T value = reinterpret_cast<const T*>(part.bytes.data())[i];
      switch (reduction) {
        case kProduct:
          total[i] *= value;
          break;
        case kMost:
          total[i] = std::max(total[i], value);
          break;
        case kLeast:
          total[i] = std::min(total[i], value);
          break;
        default:
          total[i] += value;
      }
    }
    if (reduction == kMean) total[i] /= static_cast<T>(parts.size());
  }
}

/// Floats of 16 bits or fewer keep the first rank's values, which are then made up.
Message reduce(std::vector<Message> parts, int type, int reduction) {
  using Reducer = void (*)(std::vector<Message>&, int);
  constexpr std::array<Reducer, 12> kByType = {reduce_as<std::int8_t>,
                                               reduce_as<std::uint8_t>,
                                               reduce_as<std::int32_t>,
                                               reduce_as<std::uint32_t>,
                                               reduce_as<std::int64_t>,
                                               reduce_as<std::uint64_t>,
                                               nullptr,
                                               reduce_as<float>,
                                               reduce_as<double>};
  const Reducer reducer = kByType.at(type);
  if (reducer != nullptr) reducer(parts, reduction);
  parts.front().is_true = std::ranges::all_of(parts, &Message::is_true) &&
                          (reducer != nullptr || parts.size() == 1) && reduction < kScaledSum;
  return std::move(parts.front());
}

void store(void* to, const Message& message) {
  contents::poke(memory::address_of(to), message.bytes.data(), message.bytes.size(),
                 message.is_true);
}

/// Calls `act` with `one` rank, or with each if that is kEveryRank.
void for_ranks(const Communicator& ranks, int one, const std::function<void(int)>& act) {
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (one == kEveryRank || one == rank) act(rank);
  }
}

/// Rank r gets the bytes at `from + r * stride`.
void send(Communicator& ranks, int to, const char* from, std::size_t bytes, std::size_t stride) {
  if (bytes > kMostBytes) return;
  for_ranks(ranks, to, [&](int peer) {
    if (machine().is_alone && peer != ranks.rank()) return;
    Message message{std::vector<std::byte>(bytes)};
    const Address start = memory::address_of(from + (peer * stride));
    message.is_true = contents::peek(message.bytes.data(), start, bytes);
    if (machine().is_alone) {
      sent_to_self = std::move(message);
    } else {
      ranks.send(peer, message);
    }
  });
}

/// The bytes of rank r go to `to + r * stride`.
void receive(Communicator& ranks, int from, char* to, std::size_t bytes, std::size_t stride) {
  for_ranks(ranks, from, [&](int peer) {
    char* const place = to + (peer * stride);
    if (bytes > kMostBytes) return contents::forget(memory::address_of(place), bytes);
    if (machine().is_alone) return store(place, sent_to_self);
    receipts.emplace_back([&ranks, peer, place] { store(place, ranks.receive(peer)); });
  });
}

void receive_reduced(Communicator& ranks, char* to, std::size_t bytes, int type, int reduction) {
  if (bytes > kMostBytes) return contents::forget(memory::address_of(to), bytes);
  if (machine().is_alone)
    return store(to, reduce(std::vector(ranks.size(), sent_to_self), type, reduction));
  receipts.emplace_back([&ranks, to, type, reduction] {
    std::vector<Message> parts;
    for_ranks(ranks, kEveryRank, [&](int peer) { parts.push_back(ranks.receive(peer)); });
    store(to, reduce(std::move(parts), type, reduction));
  });
}

}  // namespace

PEAKGATE_CALL ncclGetUniqueId(Id* id) {
  const std::string name =
      std::to_string(getpid()) + "." + std::to_string(memory::address_of(new_handle()));
  *id = {};
  return answer_text(id->name.data(), id->name.size(), name);
}

PEAKGATE_CALL ncclCommInitRank(Communicator** made, int size, Id id, int rank) {
  if (!machine().is_alone) note_missing("NCCL's own buffers");
  return answer(made, new Communicator(id.name.data(), rank, size));
}
PEAKGATE_ALIAS(ncclCommInitRankConfig, ncclCommInitRank);

PEAKGATE_CALL ncclCommInitRankScalable(Communicator** made, int size, int rank, int /*count*/,
                                       const Id* ids) {
  return ncclCommInitRank(made, size, *ids, rank);
}

PEAKGATE_CALL ncclCommInitAll(Communicator** made, int size) {
  Id id{};
  ncclGetUniqueId(&id);
  for (int rank = 0; rank < size; ++rank) ncclCommInitRank(&made[rank], size, id, rank);
  return kSuccess;
}

/// Those of one colour are ranked by their keys, and then by their old ranks.
PEAKGATE_CALL ncclCommSplit(Communicator* ranks, int colour, int key, Communicator** made) {
  if (machine().is_alone) refuse("ncclCommSplit under --world-size");
  const std::array own = {colour, key, ranks->rank()};
  const auto bytes = std::as_bytes(std::span(own));
  for_ranks(*ranks, kEveryRank,
            [&](int peer) { ranks->send(peer, {{bytes.begin(), bytes.end()}}); });
  receipts.emplace_back([=] {
    int size = 0;
    int rank = 0;
    for_ranks(*ranks, kEveryRank, [&](int peer) {
      std::array<int, 3> other{};
      std::memcpy(other.data(), ranks->receive(peer).bytes.data(), sizeof other);
      size += other[0] == colour ? 1 : 0;
      rank += other[0] == colour && other < own ? 1 : 0;
    });
    const std::string name = ranks->next_name() + "." + std::to_string(colour);
    *made = colour == kNoColour ? nullptr : new Communicator(name, rank, size);
  });
  return finish();
}

/// A watchdog may abort a communicator that another thread waits on, so it is left in place.
PEAKGATE_CALL ncclCommAbort() { return kSuccess; }

PEAKGATE_CALL ncclCommDestroy(Communicator* ranks) {
  delete ranks;
  return kSuccess;
}

PEAKGATE_CALL ncclCommCount(Communicator* ranks, int* size) { return answer(size, ranks->size()); }
PEAKGATE_CALL ncclCommUserRank(Communicator* ranks, int* rank) {
  return answer(rank, ranks->rank());
}

PEAKGATE_CALL ncclCommGetAsyncError(Communicator* /*ranks*/, int* status) {
  return answer(status, kSuccess);
}

PEAKGATE_CALL ncclCommRegister(Communicator* /*ranks*/, void* /*start*/, std::size_t /*bytes*/,
                               Handle* made) {
  return answer(made, new_handle());
}

PEAKGATE_CALL ncclRedOpCreatePreMulSum(int* reduction) { return answer(reduction, kScaledSum); }

PEAKGATE_CALL ncclGroupStart() {
  ++open_groups;
  return kSuccess;
}

PEAKGATE_CALL ncclGroupEnd() {
  --open_groups;
  return finish();
}

PEAKGATE_CALL ncclSend(const char* from, std::size_t count, int type, int peer,
                       Communicator* ranks) {
  send(*ranks, peer, from, bytes_of(count, type), 0);
  return kSuccess;
}

PEAKGATE_CALL ncclRecv(char* to, std::size_t count, int type, int peer, Communicator* ranks) {
  if (machine().is_alone && peer != ranks->rank()) {
    contents::forget(memory::address_of(to), bytes_of(count, type));
  } else {
    receive(*ranks, peer, to, bytes_of(count, type), 0);
  }
  return finish();
}

PEAKGATE_CALL ncclBroadcast(const char* from, char* to, std::size_t count, int type, int root,
                            Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  if (ranks->rank() == root) send(*ranks, kEveryRank, from, bytes, 0);
  // Alone, it keeps its own values, which in most jobs are the root's too.
  if (ranks->rank() == root || !machine().is_alone) receive(*ranks, root, to, bytes, 0);
  return finish();
}

PEAKGATE_CALL ncclBcast(char* place, std::size_t count, int type, int root, Communicator* ranks) {
  return ncclBroadcast(place, place, count, type, root, ranks);
}

PEAKGATE_CALL ncclAllGather(const char* from, char* to, std::size_t count, int type,
                            Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  send(*ranks, kEveryRank, from, bytes, 0);
  receive(*ranks, kEveryRank, to, bytes, bytes);
  return finish();
}

PEAKGATE_CALL ncclGather(const char* from, char* to, std::size_t count, int type, int root,
                         Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  send(*ranks, root, from, bytes, 0);
  if (ranks->rank() == root) receive(*ranks, kEveryRank, to, bytes, bytes);
  return finish();
}

PEAKGATE_CALL ncclAlltoAll(const char* from, char* to, std::size_t count, int type,
                           Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  send(*ranks, kEveryRank, from, bytes, bytes);
  receive(*ranks, kEveryRank, to, bytes, bytes);
  return finish();
}

PEAKGATE_CALL ncclReduce(const char* from, char* to, std::size_t count, int type, int reduction,
                         int root, Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  send(*ranks, root, from, bytes, 0);
  if (root == kEveryRank || root == ranks->rank())
    receive_reduced(*ranks, to, bytes, type, reduction);
  return finish();
}

PEAKGATE_CALL ncclAllReduce(const char* from, char* to, std::size_t count, int type, int reduction,
                            Communicator* ranks) {
  return ncclReduce(from, to, count, type, reduction, kEveryRank, ranks);
}

PEAKGATE_CALL ncclReduceScatter(const char* from, char* to, std::size_t count, int type,
                                int reduction, Communicator* ranks) {
  const std::size_t bytes = bytes_of(count, type);
  send(*ranks, kEveryRank, from, bytes, bytes);
  receive_reduced(*ranks, to, bytes, type, reduction);
  return finish();
}

}  // namespace peakgate::virtual_gpu
