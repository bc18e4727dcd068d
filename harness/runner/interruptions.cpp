#include "runner/interruptions.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string_view>

namespace peakgate::interruptions {
namespace {

constexpr unsigned kSecondsToFinish = 2;
constexpr int kCouldNotJudge = 3;

std::atomic<int> total = 0;
std::atomic<int> last = 0;
std::atomic<bool> is_from_terminal = false;
std::atomic<bool> is_finishing = false;

void give_up(int /*signal*/) {
  constexpr std::string_view kMessage = "peakgate: interrupted before its work was done\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kCouldNotJudge);  // The keeper clears up.
}

void on_signal(int signal, siginfo_t* information, void* /*context*/) {
  if (is_echo(*information)) return;
  note(*information);
  if (is_finishing.exchange(true)) give_up(signal);
  std::signal(SIGALRM, give_up);
  alarm(kSecondsToFinish);
}

void set_action(const sigset_t& signals, const struct sigaction& action) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&signals, signal) == 1) sigaction(signal, &action, nullptr);
  }
}

}  // namespace

bool is_echo(const siginfo_t& signal) {
  using namespace std::chrono_literals;
  static std::atomic<int> earlier = 0;
  static std::atomic<std::chrono::nanoseconds> earlier_time;
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  const bool is_ctrl_c = signal.si_signo == SIGINT && signal.si_code == SI_KERNEL;
  if (!is_ctrl_c && signal.si_signo == earlier && now - earlier_time.load() < 500ms) return true;
  earlier = signal.si_signo;
  earlier_time = now;
  return false;
}

void note(const siginfo_t& signal) {
  last = signal.si_signo;
  is_from_terminal = signal.si_code == SI_KERNEL;
  ++total;
}

void heed(const sigset_t& signals) {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_mask = signals;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  set_action(signals, action);
}

void stop_heeding(const sigset_t& signals) {
  alarm(0);
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  set_action(signals, action);
}

int count() { return total; }

int last_signal() { return last; }

bool came_from_terminal() { return is_from_terminal; }

}  // namespace peakgate::interruptions
