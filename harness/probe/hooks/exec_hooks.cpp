// The functions that start a program. A wrapper may put an allocator such as tcmalloc ahead of the
// probe in LD_PRELOAD, or in its place, and the heap would go uncounted. These put the probe first
// again. They run in the child of a vfork too, so they use only the stack.
#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "probe/hooks/next_symbol.h"

namespace peakgate::probe {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Words, Words);

constexpr std::string_view kVariable = "LD_PRELOAD=";

constinit NextFunction<int(const char*, Words, Words)> next_execve("execve", kLibc);
constinit NextFunction<int(const char*, Words, Words)> next_execvpe("execvpe", kLibc);
constinit NextFunction<Spawn> next_spawn("posix_spawn", kLibc);
constinit NextFunction<Spawn> next_spawnp("posix_spawnp", kLibc);

/// peakgate's own entries of the list that this process got. Empty if the probe is linked in.
constinit std::array<char, std::size_t{2} * PATH_MAX> own_list{};

/// Takes the next entry off a list.
std::string_view take_entry(const char*& list) {
  list += std::strspn(list, ": ");
  const std::string_view entry(list, std::strcspn(list, ": "));
  list += entry.size();
  return entry;
}

bool has(std::string_view entry, std::string_view part) {
  return memmem(entry.data(), entry.size(), part.data(), part.size()) != nullptr;
}

bool is_own(std::string_view entry) { return has(entry, "/libpeakgate_"); }

char* append(char* end, std::string_view text) { return std::ranges::copy(text, end).out; }

[[gnu::constructor]] void prepare() {
  next_execve.get();
  next_execvpe.get();
  next_spawn.get();
  next_spawnp.get();
  const char* list = std::getenv("LD_PRELOAD");
  char* end = own_list.data();
  for (std::string_view entry; list != nullptr && !(entry = take_entry(list)).empty();) {
    if (!is_own(entry) || std::ssize(entry) + 2 > own_list.end() - end) continue;
    if (end != own_list.data()) end = append(end, ":");
    end = append(end, entry);
  }
}

/// A list that has been emptied is left so.
bool needs_mending(const char* list) {
  const std::string_view first = take_entry(list);
  return own_list[0] != '\0' && !first.empty() && !is_own(first);
}

/// Returns what `start` does, given the environment or a mended copy of it.
template <typename Start>
int with_probe_first(Words environment, Start start) {
  std::size_t count = 0;
  Words preload = nullptr;
  for (; environment != nullptr && environment[count] != nullptr; ++count) {
    if (std::string_view(environment[count]).starts_with(kVariable)) preload = &environment[count];
  }
  if (preload == nullptr || !needs_mending(*preload + kVariable.size())) return start(environment);

  char* mended =
      static_cast<char*>(alloca(std::strlen(*preload) + std::strlen(own_list.data()) + 2));
  char* end = append(append(mended, kVariable), own_list.data());
  const char* list = *preload + kVariable.size();
  for (std::string_view entry; !(entry = take_entry(list)).empty();) {
    if (!is_own(entry)) end = append(append(end, ":"), entry);
  }
  *end = '\0';
  char** copy = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  std::copy_n(environment, count + 1, copy);
  copy[preload - environment] = mended;
  return start(copy);
}

/// For the `execl` family, whose words end with a null pointer. `execle` has one argument more.
int exec_listed(int (*exec)(const char*, Words, Words), const char* file, const char* first,
                va_list rest, bool has_environment) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  char** words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return exec(file, words, has_environment ? va_arg(rest, Words) : environ);
}

}  // namespace
}  // namespace peakgate::probe

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

// The C library's headers have reserved parameter names, and its functions are variadic.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,
// modernize-avoid-variadic-functions)
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* file, Words words, Words environment) noexcept {
  return with_probe_first(environment, [&](Words e) { return next_execve.get()(file, words, e); });
}

int execvpe(const char* file, Words words, Words environment) noexcept {
  return with_probe_first(environment, [&](Words e) { return next_execvpe.get()(file, words, e); });
}

int execv(const char* file, Words words) noexcept { return execve(file, words, environ); }

int execvp(const char* file, Words words) noexcept { return execvpe(file, words, environ); }

#define PEAKGATE_HOOK_EXECL(name, exec, has_environment)                      \
  int name(const char* file, const char* first, ...) noexcept {               \
    va_list rest;                                                             \
    va_start(rest, first);                                                    \
    const int result = exec_listed(exec, file, first, rest, has_environment); \
    va_end(rest);                                                             \
    return result;                                                            \
  }

PEAKGATE_HOOK_EXECL(execl, execve, false)
PEAKGATE_HOOK_EXECL(execle, execve, true)
PEAKGATE_HOOK_EXECL(execlp, execvpe, false)

#define PEAKGATE_HOOK_SPAWN(name, next)                                             \
  int name(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions, \
           const posix_spawnattr_t* attributes, Words words, Words environment) {   \
    return with_probe_first(environment, [&](Words e) {                             \
      return (next).get()(pid, file, actions, attributes, words, e);                \
    });                                                                             \
  }

PEAKGATE_HOOK_SPAWN(posix_spawn, next_spawn)
PEAKGATE_HOOK_SPAWN(posix_spawnp, next_spawnp)
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,
// modernize-avoid-variadic-functions)
