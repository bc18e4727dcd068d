// A loop that does one thing in each step that is hard on a preloaded library, and meanwhile keeps
// exactly one tensor of 4,096 bytes and one heap block of 1,000.
//
//   hard_host HARDSHIP [LIBRARY]
#include <c10/core/impl/alloc_cpu.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "peakgate/marks.h"

namespace {

const char* library = nullptr;

void require(bool condition) {
  if (!condition) std::abort();
}

/// The large block always gets a stack, so the unwinder is at work too.
void churn() {
  for (const std::size_t bytes : {24, 300, 2 << 20}) delete[] new char[bytes];
  c10::free_cpu(c10::alloc_cpu(100'000));
}

void beside_busy_threads(const std::function<void()>& work) {
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) churn();
    });
  }
  work();
}

void wait_for(pid_t child) {
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0);
}

void start_children() {
  std::array<char*, 2> words{const_cast<char*>("true"), nullptr};
  for (const bool then_exec : {false, true}) {
    const pid_t child = fork();
    if (child != 0) {
      wait_for(child);
      continue;
    }
    delete[] new char[2 << 20];
    _exit(then_exec ? execvp(words[0], words.data()) : 0);
  }
  pid_t child = 0;
  require(posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
  wait_for(child);
}

void load_call_and_unload() {
  void* handle = dlopen(library, RTLD_NOW);
  require(handle != nullptr);
  std::free(reinterpret_cast<void* (*)(std::size_t)>(dlsym(handle, "allocate"))(2 << 20));
  require(dlclose(handle) == 0 && dlopen(library, RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

void throw_from_depth(int depth) {  // NOLINT(misc-no-recursion)
  const std::string held(100, 'x');
  if (depth > 0) return throw_from_depth(depth - 1);
  churn();
  throw std::runtime_error(held);
}

void throw_and_catch() {
  for (int depth = 0; depth < 200; depth += 20) {
    try {
      throw_from_depth(depth);
    } catch (const std::runtime_error&) {
      churn();
    }
  }
}

/// Each frees what the one before it left.
void run_short_threads() {
  std::atomic<char*> left = nullptr;
  for (int wave = 0; wave < 3; ++wave) {
    std::array<std::jthread, 40> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        thread_local const std::string own(200, 'x');
        churn();
        delete[] left.exchange(new char[own.size()]);
      });
    }
  }
  delete[] left.load();
}

/// A file that takes over a closed one's number must get nothing that was meant for that.
void close_and_reuse_descriptors() {
  static std::array<int, 2> ends{-1, -1};
  char byte = 0;
  require(ends[0] < 0 || (read(ends[0], &byte, 1) < 0 && errno == EAGAIN));
  for (int file = 0; file < 1024; ++file) close(file);
  require(pipe2(ends.data(), O_NONBLOCK) == 0);
  for (int file = 2; file < 16; ++file) require(dup(ends[1]) == file);
  churn();
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  library = argv[argc - 1];
  if (std::string(argv[1]) == "exec") {
    churn();
    beside_busy_threads([&] { execl(argv[0], argv[0], "none", nullptr); });
    std::abort();
  }
  const std::map<std::string, std::function<void()>> hardships{
      {"none", churn},
      {"fork", [] { beside_busy_threads(start_children); }},
      {"dlopen", [] { beside_busy_threads(load_call_and_unload); }},
      {"exceptions", [] { beside_busy_threads(throw_and_catch); }},
      {"threads", run_short_threads},
      {"descriptors", close_and_reuse_descriptors}};
  const std::function<void()>& hardship = hardships.at(argv[1]);
  std::array<std::array<std::pair<void*, char*>, 10>, 4> kept{};
  for (auto& of_epoch : kept) {
    const peakgate::Epoch epoch;
    for (auto& [tensor, block] : of_epoch) {
      const peakgate::Step step;
      hardship();
      tensor = c10::alloc_cpu(4096);  // TENSOR
      block = new char[1000];
    }
  }
}
