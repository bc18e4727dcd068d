#include "probe/watch/watch_sites.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "probe/ledger/counters.h"
#include "probe/sites/native_frames.h"
#include "probe/sites/stacks.h"
#include "probe/sync.h"
#include "record/library_folder.h"
#include "record/packing.h"
#include "record/sites_verb.h"

namespace peakgate::probe::watch_sites {
namespace {

using Path = std::array<char, PATH_MAX>;
using Shares = std::span<const Watch::Share>;

constinit std::atomic<bool> was_started = false;

Path beside_probe(const char* relative) {
  Path path{};
  Dl_info probe{};
  if (dladdr(&was_started, &probe) == 0 || realpath(probe.dli_fname, path.data()) == nullptr) {
    return {};
  }
  char* name = std::strrchr(path.data(), '/') + 1;
  std::snprintf(name, path.data() + path.size() - name, "%s", relative);
  return path;
}

/// A Python frame's file and line, or a native one's module and offset.
struct Place {
  const char* file = "";
  std::uint64_t number = 0;
  const char* function = "";
  bool is_native = false;
};

Place place_of(const WatchStacks& stacks, const WatchStacks::Frame& frame) {
  if (frame.return_address == nullptr) {
    const auto& [file, function, line] = stacks.description_of(frame);
    return {file.data(), static_cast<std::uint64_t>(line), function.data()};
  }
  native_frames::Module module{.path = ""};
  native_frames::locate(frame.return_address, module);
  return {.file = module.path,
          .number = reinterpret_cast<std::uintptr_t>(frame.return_address) - module.base,
          .is_native = true};
}

/// As the entries of a record's log, which the program has the means to read.
bool write_log(std::FILE* log, const WatchStacks& stacks, Shares shares) {
  record::Packing packing;
  const auto put = [&]<typename Entry>(const Entry& entry) {
    std::array<std::uint8_t, record::Packing::kMostBytes<Entry>> packed;
    std::fwrite(packed.data(), 1, packing.pack(entry, std::span(packed)), log);
  };
  std::uint32_t count = 0;
  for (const WatchStacks::Frame& frame : stacks.frames()) {
    const Place place = place_of(stacks, frame);
    record::FileEntry file;
    record::FrameEntry entry{.is_native = place.is_native, .file = ++count, .place = place.number};
    std::snprintf(file.path.data(), file.path.size(), "%s", place.file);
    std::snprintf(entry.function.data(), entry.function.size(), "%s", place.function);
    put(file);
    put(entry);
  }
  count = 0;
  for (const auto& [stack, bytes] : shares) {
    for (const std::uint32_t frame : stacks.calls_of(stack)) {
      put(record::CallEntry{.frame = frame + 1});
    }
    put(record::StackEntry{});
    put(record::SiteEntry{.stack = ++count, .now = bytes});
  }
  return std::fflush(log) == 0 && std::ferror(log) == 0;
}

/// Unmeasured, so that it does not count as a process of the run.
bool run_program(int input, int output) {
  Path program = beside_probe("../bin/peakgate");
  if (const char* named = std::getenv("PEAKGATE_PROGRAM"); named != nullptr && named[0] != '\0') {
    std::snprintf(program.data(), program.size(), "%s", named);
  }
  PageVector<char*> environment;
  for (char* const* variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (std::strstr(*variable, "LD_PRELOAD=") != *variable) environment.append(*variable);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const std::array<char*, 3> words{program.data(), const_cast<char*>(record::kSitesVerb), nullptr};
  pid_t pid = 0;
  const bool has_started =
      environment.append(nullptr) &&
      posix_spawnp(&pid, words[0], &files, nullptr, words.data(), environment.all().data()) == 0;
  posix_spawn_file_actions_destroy(&files);
  environment.clear();
  int status = 0;  // It stays so if the program ignores SIGCHLD.
  while (has_started && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return has_started && status == 0;
}

bool ask_program(const WatchStacks& stacks, Shares shares, Text& text) {
  const int question = memfd_create("peakgate-stacks", MFD_CLOEXEC);
  const int answer = memfd_create("peakgate-sites", MFD_CLOEXEC);
  std::FILE* log = fdopen(question, "w");
  const bool has_run = log != nullptr && answer >= 0 && write_log(log, stacks, shares) &&
                       run_program(question, answer);
  const ssize_t length = has_run ? pread(answer, text.data(), text.size() - 1, 0) : -1;
  log != nullptr ? std::fclose(log) : close(question);
  close(answer);
  text[std::max<ssize_t>(0, length)] = '\0';
  return length >= 0;
}

std::uint32_t likeliest_frame(const WatchStacks& stacks, WatchStacks::Id stack) {
  const std::span calls = stacks.calls_of(stack);
  const auto found = std::ranges::find_if(calls, [&](std::uint32_t frame) {
    const char* file = place_of(stacks, stacks.frames()[frame]).file;
    return !record::is_in_library_folder(file) &&
           std::ranges::none_of(std::array{"/libpeakgate_", "/libc10"},
                                [&](const char* part) { return std::strstr(file, part); });
  });
  return found != calls.end() ? *found : calls.back();
}

void describe_without_symbols(const WatchStacks& stacks, Shares shares, Text& text) {
  PageVector<std::int64_t> by_frame;
  while (by_frame.size() < stacks.frames().size()) {
    if (!by_frame.append(0)) return by_frame.clear();
  }
  for (const auto& [stack, bytes] : shares) by_frame[likeliest_frame(stacks, stack)] += bytes;
  const auto print = [&](const char* format, auto... values) {
    const std::size_t used = std::strlen(text.data());
    std::snprintf(&text[used], text.size() - used, format, values...);
  };
  for (int shown = 0; shown < record::kMostSitesShown; ++shown) {
    std::int64_t& bytes = *std::ranges::max_element(by_frame.all());
    if (bytes <= 0) break;
    const WatchStacks::Frame& frame = stacks.frames()[&bytes - by_frame.all().data()];
    const Place place = place_of(stacks, frame);
    Dl_info symbol{.dli_sname = place.function};
    if (place.is_native) dladdr(frame.return_address, &symbol);
    print(place.is_native ? "  %s+0x%lx" : "  %s:%lu", place.file, place.number);
    if (symbol.dli_sname != nullptr) print(" in %s", symbol.dli_sname);
    print(": %ld B\n", std::exchange(bytes, 0));
  }
  print("  %s\n", "for symbols and lines, name the peakgate program in PEAKGATE_PROGRAM");
  by_frame.clear();
}

}  // namespace

void start() {
  if (!is_first_call(was_started)) return;
  stacks::start_native();
  const InProbe in_probe;
  if (!counters::header().can_unwind) {
    native_frames::start(beside_probe("libpeakgate_unwind.so").data(), counters::leave_out);
  }
}

void describe(const Watch& watch, record::Slot slot, Watch::Figure figure, Text& text) {
  PageVector<Watch::Share> shares = watch.shares_of(slot, figure);
  if (shares.size() > 0 && !ask_program(watch.stacks(), shares.all(), text)) {
    describe_without_symbols(watch.stacks(), shares.all(), text);
  }
  if (watch.stacks().frames().empty()) {
    std::snprintf(text.data(), text.size(), "  no stack could be read; try `peakgate doctor`\n");
  }
  shares.clear();
}

}  // namespace peakgate::probe::watch_sites
