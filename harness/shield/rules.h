// The system calls that can name a file, and where each has its arguments.
#pragma once

#include <cstdint>
#include <span>

namespace peakgate::shield {

enum class Action : std::uint8_t {
  kLook,  // Changes nothing.
  kStat,
  kReadLink,
  kExecute,
  kOpen,
  kTruncate,
  kSetAttribute,
  kMakeFolder,  // From here on, a call is about a name and not about what it leads to.
  kMakeNode,
  kUnlink,
  kRemoveFolder,
  kRename,
  kLink,
  kSymlink,
  kBind,
  kConnect,
  kList,
  kWorkingFolder,
};

/// The numbers are the places of arguments.
struct Rule {
  static constexpr int kNone = -1;

  /// With no folder, a path starts at the working folder. With no path, the "folder" is the file.
  struct Name {
    int folder = kNone;
    int path = kNone;
  };

  long number = 0;
  Action action = Action::kLook;
  Name name;
  bool follows = true;  // A link at the path's end, unless the flags say otherwise.
  int flags = kNone;
  Name second;
  long by_path = 0;  // For a call on a descriptor, the call that does the same to a path.
};

std::span<const Rule> rules();

/// Makes the calls that have a rule stop for the tracer, in this process and all that it starts.
/// With no tracer they fail, as do those that could reach a file in some other way. False sets
/// errno.
bool install_filter();

}  // namespace peakgate::shield
