#include "probe/peak/stages.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "probe/address_map.h"
#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/libtorch.h"
#include "probe/own_pages.h"
#include "probe/python/python_frames.h"

namespace peakgate::probe::stages {
namespace {

using record::Stage;

struct Maker {
  std::uint64_t module = 0;
  std::uint64_t outer_module = 0;
  stacks::Id stack = 0;
};

/// By a node's number, of the latest so many.
using Makers = std::array<Maker, 1 << 15>;

struct Thread {
  std::uint64_t next_node = 0;
  std::uint32_t forward_of = 0;  // The count of ends, plus 1, in a forward pass.
  bool was_in_forward = false;
  int open_nodes = 0;
  Maker maker;                          // Of the outermost node that is running.
  const void* frame_at_node = nullptr;  // The innermost module's, as that node began.
};

constinit std::add_pointer_t<std::uint64_t()> peek_node_number = nullptr;
constinit std::add_pointer_t<bool()> is_recording = nullptr;
constinit std::atomic<Makers*> makers = nullptr;
constinit std::atomic<int> open_backwards = 0;
constinit Counts totals;
constinit bool is_in_doubt = false;
constinit std::atomic<bool> has_had_backward = false;
[[gnu::tls_model("initial-exec")]] thread_local constinit Thread thread;

void find_functions() {
  static constinit std::atomic<bool> was_called = false;
  if (!is_first_call(was_called)) return;
  peek_node_number = reinterpret_cast<std::uint64_t (*)()>(
      find_next_symbol("_ZN2at15sequence_number4peekEv", libtorch::kCpuLibrary));
  is_recording = reinterpret_cast<bool (*)()>(
      find_next_symbol("_ZN3c108GradMode10is_enabledEv", libtorch::kC10Library));
  if (peek_node_number == nullptr || is_recording == nullptr) return;
  auto* const pages = map_own_pages<Makers>();
  if (pages != nullptr) counters::leave_out(sizeof(Makers));
  makers = pages;
}

/// A forward pass is over once this has changed.
std::uint32_t ends() {
  return shared(totals.backward_ends).load(kRelaxed) + shared(totals.steps).load(kRelaxed) + 1;
}

/// Whether there were any since this thread's last tensor.
bool note_new_nodes(Makers& all, Maker maker) {
  const std::uint64_t next = peek_node_number();
  const std::uint64_t count = std::min<std::uint64_t>(next - thread.next_node, all.size());
  for (std::uint64_t node = next - count; node < next; ++node) all[node % all.size()] = maker;
  thread.next_node = next;
  return count > 0;
}

/// A node's number is its first field. Before it come pointers, or counts of references that have
/// their high half set, as the release may have it. A node that adds to a gradient has none.
bool read_number(const void* node, std::uint64_t& number) {
  std::array<std::uint64_t, 4> words;
  std::memcpy(words.data(), node, sizeof words);
  const auto* const found = std::ranges::find_if(
      words, [](std::uint64_t word) { return word >> 32 == 0 || word == UINT64_MAX; });
  number = found == words.end() ? UINT64_MAX : *found;
  return number != UINT64_MAX;
}

}  // namespace

Birth of_new_tensor(stacks::Id stack) {
  const InProbe in_probe;
  find_functions();
  Makers* const all = makers.load();
  const python_frames::Call call = python_frames::innermost_followed_call();
  Birth birth{.has_graph = all != nullptr && is_recording(),
              .stack = stack,
              .module = number_of(call.first_local),
              .outer_module = number_of(call.of_caller)};
  if (thread.open_nodes > 0 && open_backwards.load(kRelaxed) > 0) {
    // A checkpoint runs its modules again, with the graph on.
    const bool is_in_module = call.frame != nullptr && call.frame != thread.frame_at_node;
    birth.stage = is_in_module || birth.has_graph ? Stage::kRecompute : Stage::kBackward;
    if (all != nullptr) thread.next_node = peek_node_number();
    if (is_in_module) return birth;
    birth.module = thread.maker.module;
    birth.outer_module = thread.maker.outer_module;
    birth.forward_stack = thread.maker.stack;
    return birth;
  }
  // A module that runs with the graph on and makes no node may be a loader's transform.
  const bool evaluates = call.frame != nullptr && !birth.has_graph;
  if ((all != nullptr && note_new_nodes(*all, {birth.module, birth.outer_module, stack})) ||
      evaluates)
    thread.forward_of = ends();
  const bool is_in_forward = call.frame != nullptr || thread.forward_of == ends();
  if (is_in_forward && !thread.was_in_forward) shared(totals.forwards).fetch_add(1, kRelaxed);
  thread.was_in_forward = is_in_forward;
  if (is_in_forward) birth.stage = Stage::kForward;
  return birth;
}

Counts counts() {
  return {shared(totals.forwards).load(kRelaxed), shared(totals.backwards).load(kRelaxed),
          shared(totals.backward_ends).load(kRelaxed), shared(totals.steps).load(kRelaxed)};
}

bool follows_backward() { return has_had_backward; }

void begin_backward() {
  if (open_backwards++ > 0) return;
  shared(totals.backwards).fetch_add(1, kRelaxed);
  thread.open_nodes = 0;
  thread.was_in_forward = false;
  const InProbe in_probe;
  // The last nodes, such as a view's, may have made no tensor.
  if (Makers* const all = makers.load()) note_new_nodes(*all, {});
}

void end_backward() {
  if (--open_backwards > 0) return;
  open_backwards = 0;
  has_had_backward = true;
  shared(totals.backward_ends).fetch_add(1, kRelaxed);
}

void begin_node(const void* node) {
  // A device's thread may have left its last node by an exception.
  if (open_backwards.load(kRelaxed) <= 1) thread.open_nodes = 0;
  // The nodes of a backward inside another were numbered by another thread.
  if (thread.open_nodes++ > 0) return;
  const InProbe in_probe;
  thread.frame_at_node = python_frames::innermost_followed_call().frame;
  const Makers* const all = makers.load();
  if (std::uint64_t number = 0; all != nullptr && read_number(node, number))
    thread.maker = (*all)[number % all->size()];
}

void end_node() { thread.open_nodes = std::max(0, thread.open_nodes - 1); }

void doubt_steps(bool are_doubted) { is_in_doubt = are_doubted; }

bool are_steps_doubted() { return is_in_doubt; }

void end_step() {
  if (is_in_doubt) return;
  has_had_backward = false;
  shared(totals.steps).fetch_add(1, kRelaxed);
  thread.was_in_forward = false;
  if (thread.open_nodes == 0 || !stacks::is_on_autograd_thread()) open_backwards = 0;
}

}  // namespace peakgate::probe::stages
