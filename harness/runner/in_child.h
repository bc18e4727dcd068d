#pragma once

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <system_error>
#include <type_traits>

namespace peakgate {

/// Has a child process fill in an Answer. If the child dies, the rest keeps its defaults.
template <typename Answer, typename Ask>
  requires std::is_trivially_copyable_v<Answer>
Answer ask_in_child(Ask ask) {
  void* shared =
      mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  auto* answer = new (shared) Answer;
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    ask(*answer);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  const Answer copy = *answer;
  munmap(shared, sizeof(Answer));
  return copy;
}

}  // namespace peakgate
