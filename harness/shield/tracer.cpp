// A call gets another path by having its argument point to a copy of that path in the program. Its
// own stack will not do for that, since Go's are a few hundred bytes from their neighbours. So a
// process is made to map a scratch area, when it first needs one, at an address below every
// program. Each call that is under way has one slot of it, the lowest that is free, so a page or
// two are ever touched. When the call returns, the thread gets its own registers back.
#include "shield/tracer.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>

#include "shield/listings.h"
#include "shield/paths.h"
#include "shield/request.h"

namespace peakgate::shield {
namespace {

constexpr Word kScratchStart = 0x2'0000;
constexpr Word kScratchEnd = 0x10'0000;
constexpr Word kSlotBytes = 0x4000;

class Tracer {
 public:
  explicit Tracer(Overlay& overlay) : overlay_(overlay), listings_(overlay) {}

  void on_stop(pid_t thread, int status);
  void forget(pid_t thread) { under_way_.erase(thread); }
  void sweep();

 private:
  struct UnderWay {
    Tracee entry;
    Reply reply;
    bool maps_scratch = false;
  };

  [[nodiscard]] Word free_slot() const;
  Reply answer(const Tracee& tracee, Word slot);
  void on_entry(const Tracee& tracee);
  void on_exit(const Tracee& tracee);

  Overlay& overlay_;
  Listings listings_;
  std::map<pid_t, UnderWay> under_way_;
};

Word Tracer::free_slot() const {
  Word slot = kScratchStart;
  const auto is_user = [&](const auto& call) { return call.second.reply.address == slot; };
  while (slot < kScratchEnd && std::ranges::any_of(under_way_, is_user)) slot += kSlotBytes;
  return slot;
}

Reply Tracer::answer(const Tracee& tracee, Word slot) {
  const auto rule = std::ranges::find(rules(), tracee.call().number, &Rule::number);
  if (rule == rules().end()) fail(ENOSYS);  // The program's own filter has stopped it.
  if (rule->action == Action::kList) return listings_.answer(tracee);
  Reply reply = Request(overlay_, tracee, *rule, slot).answer();
  if (reply.data.size() > kSlotBytes) fail(E2BIG);
  return reply;
}

/// Whatever has data to put is safe to answer twice.
void Tracer::on_entry(const Tracee& tracee) {
  Reply reply = answer(tracee, free_slot());
  if (reply.result) return tracee.finish(*reply.result, /*is_entry=*/true);
  if (!reply.call && !reply.afterwards) return;
  if (!reply.data.empty() && reply.address == kScratchEnd) return tracee.repeat();
  const bool maps_scratch = !reply.data.empty() && !tracee.try_write(reply.address, reply.data);
  if (maps_scratch) {
    reply.call = {SYS_mmap,
                  {kScratchStart, kScratchEnd - kScratchStart, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, static_cast<Word>(-1), 0}};
  }
  if (reply.call) tracee.replace(*reply.call);
  under_way_.insert_or_assign(tracee.thread(), UnderWay{tracee, std::move(reply), maps_scratch});
}

void Tracer::on_exit(const Tracee& tracee) {
  const auto found = under_way_.extract(tracee.thread());
  if (found.empty()) return;
  const auto& [entry, reply, maps_scratch] = found.mapped();
  // Another thread may have mapped it first, so the result does not tell.
  if (maps_scratch && tracee.try_write(reply.address, reply.data)) return entry.repeat();
  long result = maps_scratch ? -ENOMEM : tracee.result();
  try {
    if (reply.afterwards) result = reply.afterwards(result);
  } catch (const std::system_error& error) {
    result = -error.code().value();
  }
  entry.finish(result, /*is_entry=*/false);
}

void Tracer::on_stop(pid_t thread, int status) {
  const int signal = WSTOPSIG(status);
  const int event = status >> 16;
  const bool is_exit = signal == (SIGTRAP | 0x80);
  if (event == PTRACE_EVENT_STOP &&
      signal != SIGTRAP) {  // Ctrl-Z, or another stop for job control.
    ptrace(PTRACE_LISTEN, thread, nullptr, nullptr);
    return;
  }
  if (event == PTRACE_EVENT_EXEC) {
    unsigned long former = 0;  // Any thread but the first takes the first one's id.
    ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &former);
    forget(static_cast<pid_t>(former));
    forget(thread);
  } else if (event == PTRACE_EVENT_SECCOMP || is_exit) {
    std::optional<Tracee> tracee;
    try {
      tracee.emplace(thread);
      is_exit ? on_exit(*tracee) : on_entry(*tracee);
    } catch (const std::system_error& error) {
      if (!tracee) return;  // It was killed.
      tracee->finish(-error.code().value(), !is_exit);
    }
  }
  const long passed_on = event == 0 && !is_exit ? signal : 0;
  ptrace(under_way_.contains(thread) ? PTRACE_SYSCALL : PTRACE_CONT, thread, nullptr, passed_on);
}

void Tracer::sweep() {
  overlay_.store().sweep([this](const std::string& real) {
    return std::ranges::any_of(under_way_,
                               [&](const auto& call) { return call.second.reply.real == real; });
  });
}

/// An import makes its calls in quick succession, and on a virtual machine it takes longer to wake
/// an idle core than to answer one. So the tracer looks for the next stop a while before it sleeps.
pid_t next_stop(int& status) {
  constexpr std::chrono::microseconds kAwake(200);
  const auto until = std::chrono::steady_clock::now() + kAwake;
  while (std::chrono::steady_clock::now() < until) {
    if (const pid_t thread = waitpid(-1, &status, __WALL | WNOHANG); thread != 0) return thread;
    sched_yield();
  }
  return waitpid(-1, &status, __WALL);
}

}  // namespace

bool attach_to(pid_t process) {
  constexpr long kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL |
                            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                            PTRACE_O_TRACEEXEC;
  return ptrace(PTRACE_SEIZE, process, nullptr, kOptions) == 0;
}

void serve(Overlay& overlay) {
  Tracer tracer(overlay);
  int status = 0;
  for (pid_t thread = 0; (thread = next_stop(status)) > 0;) {
    WIFSTOPPED(status) ? tracer.on_stop(thread, status) : tracer.forget(thread);
    tracer.sweep();
  }
}

}  // namespace peakgate::shield
