#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// What the probe and its Python hooks have said of one process. The comments give each fact's key
/// and value.
struct Facts {
  struct Worker {
    pid_t pid = 0;
    int iterator = 0;
    int index = 0;
    int prefetch = 0;
  };

  Environment versions;     // "version PACKAGE": the release.
  Environment packages;     // "package": NAME RELEASE, where the release may be empty.
  std::optional<int> rank;  // "rank": RANK WORLD_SIZE.
  int world_size = 1;
  std::string job;              // "job": what the launcher calls it.
  Sources sources;              // "epochs from", "steps from".
  bool is_worker = false;       // "is worker".
  std::vector<Worker> workers;  // "worker": PID ITERATOR INDEX PREFETCH, for each that it starts.
  std::set<int> trained_on;     // "trained on": ITERATOR.
  std::map<int, std::string> batches;       // "batch": ITERATOR SHAPES, of its first.
  std::string model_input;                  // "model input": SHAPES.
  std::int64_t late_states = 0;             // "new states": COUNT, each time that there are some.
  std::optional<std::int64_t> epoch_steps;  // "epoch steps": COUNT, if a trial cut its epoch short.
  bool lacks_validation = false;            // "no validation", at the end of a trial.
  bool has_joined_alone = false;            // "joined alone".
  bool loops_in_module = false;             // "loop in module".
  bool has_late_optimizer = false;          // "late optimizer".
  bool has_python_sites = true;             // "no python sites".
  // "holder QUESTION": BYTES MECHANISM COUNT IS_SCALAR TEXT; "holder, more QUESTION": more TEXT.
  std::map<int, std::vector<Holder>> holders;
  std::map<std::uint64_t, std::string> modules;  // "module": ADDRESS PATH.
  ByPool<std::string> largest;                   // "most of POOL": a path, or a kind of descriptor.
  std::string failure;                           // "failure": the first error in a hook.

  void add(const std::string& key, const std::string& value);

  /// The shapes of the first batch that was trained on; empty if they are not known.
  [[nodiscard]] std::string batch() const;
};

}  // namespace peakgate
