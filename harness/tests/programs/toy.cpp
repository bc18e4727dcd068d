// A training loop for tests, whose memory is scripted on the command line. It links only libc10,
// so it starts in milliseconds. A healthy run holds 1 MiB of tensors, and 1 MiB more in a step.
//
//   toy [epochs=4] [steps=30] [phases=0] [marks=all|steps|nested|none]
//   [WHEN[@N]:ACTION[=NUMBER]]...
//
// `phases` is a number of further phases in the first epoch, each with a name of its own.
// WHEN is setup, step, validation, epoch_end or teardown; @N picks its Nth occurrence, from 0.
#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "peakgate/marks.h"
#include "peakgate/sim_device.h"

namespace {

constexpr std::size_t kMiB = 1 << 20;

// Reserved at the start, so that keeping a block costs nothing but the block.
std::vector<c10::DataPtr> kept_tensors;
std::vector<void*> kept_blocks;
std::vector<std::pair<void*, std::size_t>> kept_pages;

c10::DataPtr tensor(std::size_t bytes) {
#ifdef ON_DEVICE
  return c10::GetAllocator(peakgate::sim::device().type())->allocate(bytes);
#else
  return c10::GetDefaultCPUAllocator()->allocate(bytes);
#endif
}

void* pages(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
              -1, 0);
}

void release() {
  kept_tensors.clear();
  for (void* block : kept_blocks) std::free(block);
  kept_blocks.clear();
  for (const auto& [address, bytes] : kept_pages) munmap(address, bytes);
  kept_pages.clear();
}

/// Keeps nine blocks of `bytes`, a multiple of 4096, each from another function.
void keep_from_every_allocator(std::size_t bytes) {
  void* aligned = nullptr;
  if (posix_memalign(&aligned, 64, bytes) != 0) std::abort();
  kept_blocks.insert(
      kept_blocks.end(),
      {aligned, std::malloc(bytes), std::calloc(2, bytes / 2), std::realloc(std::malloc(1), bytes),
       reallocarray(nullptr, 4, bytes / 4), std::aligned_alloc(256, bytes), memalign(32, bytes),
       valloc(bytes), pvalloc(bytes)});
}

void churn_on_threads(std::size_t count) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([=] {
      for (std::size_t i = 0; i < count; ++i) tensor(std::string(16 + (i % 500), 'x').size());
    });
  }
}

void fail_to_allocate(std::size_t bytes) {
  try {
    tensor(bytes);
    std::abort();
  } catch (const c10::Error&) {
    try {
      kept_blocks.push_back(operator new(bytes));
      std::abort();
    } catch (const std::bad_alloc&) {
      if (std::realloc(kept_blocks.back(), bytes) != nullptr || errno != ENOMEM) std::abort();
    }
  }
}

void in_child(const std::function<void()>& work, bool wait_for_it) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  if (wait_for_it) waitpid(child, nullptr, 0);
}

void cancel_stepping_thread() {
  const std::jthread thread([] {
    pthread_cancel(pthread_self());
    {
      const peakgate::Step step;
    }
    pthread_testcancel();
  });
}

void become_daemon() {
  setsid();
  std::signal(SIGTERM, SIG_IGN);
  std::cout << "daemon " << getpid() << '\n' << std::flush;
  pause();
}

using Action = std::function<void(std::size_t)>;

Action action_named(const std::string& name) {
  const std::map<std::string, Action> actions{
      {"keep_tensor", [](auto n) { kept_tensors.push_back(tensor(n)); }},
      {"keep_heap", [](auto n) { kept_blocks.push_back(std::malloc(n)); }},
      {"keep_pages", [](auto n) { kept_pages.emplace_back(pages(n), n); }},
      {"keep_every_kind", keep_from_every_allocator},
      {"flash_tensor", [](auto n) { tensor(n); }},
      {"flash_heap", [](auto n) { std::vector<char>().reserve(n); }},
      {"flash_pages", [](auto n) { munmap(pages(n), n); }},
      {"release", [](auto) { release(); }},
      {"cancel_stepping_thread", [](auto) { cancel_stepping_thread(); }},
      {"churn", churn_on_threads},
      {"fail_to_allocate", fail_to_allocate},
      {"child_tensor", [](auto n) { in_child([=] { tensor(n); }, true); }},
      {"child_heap", [](auto n) { in_child([=] { std::vector<char>().reserve(n); }, true); }},
      {"child_pages", [](auto n) { in_child([=] { pages(n), pause(); }, false); }},
      {"daemon", [](auto) { in_child(become_daemon, false); }},
      {"close_files",
       [](auto n) {
         for (int file = 3; std::cmp_less(file, n); ++file) close(file);
       }},
      {"most_files",
       [](auto n) {
         const rlimit limit{n, n};
         setrlimit(RLIMIT_NOFILE, &limit);
       }},
      {"sleep_ms", [](auto n) { std::this_thread::sleep_for(std::chrono::milliseconds(n)); }},
      {"hang", [](auto) { std::cout << "hanging\n"
                                    << std::flush,
                              pause(); }},
      {"signal", [](auto n) { std::raise(static_cast<int>(n)); }},
      {"exit", [](auto n) { std::exit(static_cast<int>(n)); }},
      {"_exit", [](auto n) { _exit(static_cast<int>(n)); }},
  };
  return actions.at(name);
}

struct Rule {
  std::string when;
  std::optional<int> only;
  Action action;
  std::size_t number = 0;
  int seen = 0;
};

class Toy {
 public:
  explicit Toy(const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      const std::size_t equals = argument.find('=');
      const std::string left = argument.substr(0, equals);
      const std::string right = equals == std::string::npos ? "0" : argument.substr(equals + 1);
      const std::size_t colon = left.find(':');
      if (colon == std::string::npos) {
        settings_.at(left) = right;
        continue;
      }
      const std::size_t at = left.find('@');
      rules_.push_back(
          {.when = left.substr(0, std::min(at, colon)),
           .only = at < colon ? std::optional(std::stoi(left.substr(at + 1))) : std::nullopt,
           .action = action_named(left.substr(colon + 1)),
           .number = std::stoull(right)});
    }
  }

  void run() {
    const c10::DataPtr weights = tensor(kMiB);
    reach("setup");
    for (int i = 0; i < std::stoi(settings_["epochs"]); ++i) {
      std::optional<peakgate::Epoch> epoch;
      if (marks_epochs()) epoch.emplace();
      phase("train", "step", std::stoi(settings_["steps"]));
      phase("validation", "validation", marks_epochs() ? 5 : 0);
      for (int more = i == 0 ? std::stoi(settings_["phases"]) : 0; more > 0; --more)
        phase(("task " + std::to_string(more)).c_str(), "step", std::stoi(settings_["steps"]));
      phase("epoch_end", "", 0);
    }
    reach("teardown");
  }

 private:
  bool marks_epochs() { return settings_["marks"] == "all" || settings_["marks"] == "nested"; }

  void phase(const char* name, const char* step_name, int steps) {
    std::optional<peakgate::Phase> mark;
    if (marks_epochs()) mark.emplace(name);
    for (int i = 0; i < steps; ++i) {
      std::optional<peakgate::Step> step;
      std::optional<peakgate::Phase> inner;
      if (settings_["marks"] != "none") step.emplace();
      if (settings_["marks"] == "nested") inner.emplace("forward");
      tensor(kMiB);
      reach(step_name);
    }
    if (std::strcmp(name, "epoch_end") == 0) reach(name);
  }

  void reach(const char* when) {
    for (Rule& rule : rules_) {
      if (rule.when != when) continue;
      if (rule.only.value_or(rule.seen) == rule.seen) rule.action(rule.number);
      ++rule.seen;
    }
  }

  std::map<std::string, std::string> settings_{
      {"epochs", "4"}, {"steps", "30"}, {"phases", "0"}, {"marks", "all"}};
  std::vector<Rule> rules_;
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  kept_tensors.reserve(100'000);
  kept_blocks.reserve(100'000);
  kept_pages.reserve(1000);
  Toy({argv + 1, argv + argc}).run();
}
