// A loop that leaks a tensor in each step, and dies at whatever instruction it has reached when a
// timer fires, which is often inside the probe. It keeps the count of its finished steps in FILE.
//
//   dying FILE [kill|segfault|_exit STEP MICROSECONDS]     the timer starts at that step
#include <c10/core/impl/alloc_cpu.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>

#include "peakgate/marks.h"

namespace {

constexpr int kEpochs = 6;
constexpr int kSteps = 1000;  // So that the later ones are thinned.

char way = 0;
int* volatile nowhere = nullptr;

void die(int /*signal*/) {
  if (way == 'k') kill(getpid(), SIGKILL);
  if (way == 's') *nowhere = 0;
  _exit(0);
}

volatile std::int64_t& counter_in(const char* path) {
  const int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (ftruncate(file, sizeof(std::int64_t)) != 0) std::abort();
  return *static_cast<std::int64_t*>(
      mmap(nullptr, sizeof(std::int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

void churn() {
  for (std::size_t bytes = 16; bytes < 100'000; bytes *= 2) std::free(std::malloc(bytes));
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  volatile std::int64_t& finished = counter_in(argv[1]);
  const bool dies = argc > 2;
  way = dies ? argv[2][0] : '\0';
  const std::int64_t timed_step = dies ? std::stoll(argv[3]) : -1;
  const itimerval timer{.it_value = {.tv_usec = dies ? std::stol(argv[4]) : 0}};
  std::signal(SIGALRM, die);
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) churn();
  });
  for (int i = 0; i < kEpochs; ++i) {
    const peakgate::Epoch epoch;
    for (int j = 0; j < kSteps; ++j) {
      if (finished == timed_step) setitimer(ITIMER_REAL, &timer, nullptr);
      {
        const peakgate::Step step;
        churn();
        c10::alloc_cpu(4096);  // LEAK
      }
      finished = finished + 1;
    }
  }
  if (dies) pause();
}
