#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "analysis/figures/summary.h"
#include "cli/cards.h"
#include "cli/installation.h"
#include "cli/job_run.h"
#include "cli/python_tools.h"
#include "cli/verbs.h"
#include "export/phrases.h"
#include "export/table.h"
#include "runner/gpus.h"
#include "runner/measure.h"
#include "selftest/known_allocation.h"
#include "selftest/python_tensors.h"
#include "support/error.h"
#include "support/temporary_folder.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace {

using namespace std::string_literals;

constexpr auto kKnown = static_cast<Bytes>(selftest::kKnownBytes);
constexpr const char* kResidentRemedy =
    "mount /proc and allow writing to /proc/self/clear_refs, which some sandboxes forbid";
constexpr const char* kUsualCard = "h100";
// Neither imports PyTorch, which is slow.
constexpr const char* kHasTorch = "import importlib.util as u; u.find_spec('torch').origin";
constexpr const char* kHasCudaTorch = R"(
import importlib.util, os, runpy
folder = os.path.dirname(importlib.util.find_spec("torch").origin)
raise SystemExit(runpy.run_path(folder + "/version.py")["cuda"] is None)
)";

Program tensors_in_cpp(const std::string& pool) {
  return {.command = {installation::helpers() / "selftest_tensors", pool}};
}

Program tensors_in_python(const std::string& python, const std::string& pool) {
  return {.command = {python, "-c", selftest::kPythonTensors, pool, std::to_string(kKnown),
                      selftest::idle_phase_before(pool)},
          .python_package = installation::python_folder() / "peakgate"};
}

/// How far `pool` rose in the phase `known`, over the idle phase before it.
std::optional<Bytes> rise_in(const Measurement& measurement, const std::string& known,
                             const std::string& pool) {
  if (measurement.processes.empty()) return std::nullopt;
  const EpochSummary epoch = summarize(measurement.processes.front()).front();
  const PhaseSummary* before = epoch.find_phase(selftest::idle_phase_before(known));
  const PhaseSummary* during = epoch.find_phase(known);
  if (before == nullptr || during == nullptr || !during->pools.contains(pool)) return std::nullopt;
  return during->pools.at(pool).peak.bytes - before->pools.at(pool).end.bytes;
}

class Doctor {
 public:
  void examine_host() {
    const Measurement measurement = run({.command = {installation::helpers() / "selftest_host"}});
    judge(measurement, kHeapPool, kHeapPool,
          "take any sanitizer or other profiler out of LD_PRELOAD");
    judge(measurement, kRssPool, kRssPool, kResidentRemedy);
    judge(measurement, kRssPool, kPrivatePool, kResidentRemedy);
  }

  void examine_tensors(const std::string& pool) {
    Program program = tensors_in_cpp(pool);
    if (!std::filesystem::exists(program.command.front())) {
      if (pool_family(pool) == kSimFamily) {
        return skip(pool, "it is for C++ programs, which link the CMake target peakgate::simdevice",
                    "not tried");
      }
      const std::optional<std::string> python = find_python(kHasTorch);
      if (!python) {
        return skip(pool,
                    "there is no PyTorch here to try it on; run doctor in an active environment "
                    "that has one",
                    "not tried");
      }
      remarks_ += fmt::format("{}: tried on the PyTorch of {}\n", pool, *python);
      program = tensors_in_python(*python, pool);
    }
    const Measurement measurement = run(program);
    if (pool_family(pool) != kCudaFamily) {
      return judge(measurement, pool, pool, "use a shared build of LibTorch, with libc10.so");
    }
    const std::string remedy = "use the native allocator of a CUDA LibTorch; see docs/gpu.md";
    judge(measurement, pool, pool, remedy);
    judge(measurement, pool, reserved_pool(pool), remedy);
  }

  void examine_gpus() {
    const GpuList found = list_gpus();
    if (found.gpus.empty()) {
      skip(kCudaFamily, found.problem + "; without a GPU, `--virtual-gpu h100` gates CUDA memory");
    }
    for (std::size_t i = 0; i < found.gpus.size(); ++i) {
      const std::string pool = cuda_pool(i);
      remarks_ +=
          fmt::format("{}: {}, {}\n", pool, found.gpus[i].model, format_size(found.gpus[i].memory));
      examine_tensors(pool);
    }
  }

  /// With the user's own PyTorch if that has CUDA, else with the LibTorch of this build.
  void examine_virtual_gpu() {
    const std::string pool = cuda_pool(0);
    const VirtualGpu gpu{.card = find_card(kUsualCard).card};
    const std::string device = fmt::format("{}{}", kVirtualPrefix, kUsualCard);
    const std::optional<std::string> python = find_python(kHasCudaTorch);
    Program program = python ? tensors_in_python(*python, pool) : tensors_in_cpp(pool);
    program.virtual_gpu = gpu;
    const bool can_run = python || std::filesystem::exists(program.command.front());
    const Measurement measurement = can_run ? run(program) : Measurement{.lacks_cuda = true};
    const std::string label = labelled(pool, device);
    if (measurement.lacks_cuda) {
      return skip(label,
                  fmt::format("there is no PyTorch with CUDA here to try it on\n  remedy: {}",
                              kCudaBuildRemedy),
                  "not tried");
    }
    remarks_ += fmt::format("{}: {}; tried on {}\n", label, describe(gpu),
                            python ? "the PyTorch of " + *python : "this build's LibTorch");
    const std::string remedy =
        "use PyTorch 2.4 or later, with its native allocator; see docs/virtual-gpu.md";
    judge(measurement, pool, pool, remedy, device);
    judge(measurement, pool, reserved_pool(pool), remedy, device);
  }

  void examine_plots() {
    if (can_plot(supervisor_)) return table_.add({"plots", "", "", {"ok", Colour::kGood}});
    table_.add({"plots", "", "", {"FAILED", Colour::kBad}});
    remarks_ += fmt::format(
        "plots: {} cannot import matplotlib, msgspec and Jinja2\n  remedy: install them there, or "
        "set PEAKGATE_PYTHON to a Python that has them\n",
        installation::python());
    has_failed_ = true;
  }

  [[nodiscard]] int report() const {
    fmt::print("{}\n{}", table_.render(Palette::for_standard_output()), remarks_);
    return has_failed_ ? 3 : 0;
  }

 private:
  std::optional<std::string> find_python(const char* test) {
    for (const std::string& python : {"python"s, "python3"s, installation::python()}) {
      try {
        const Ending ending = supervisor_.run({.command = {python, "-c", test},
                                               .log = "/dev/null",
                                               .timeout = std::chrono::minutes(1)});
        if (ending.kind == Ending::Kind::kExited && ending.code == 0) return python;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): there is no such command.
      }
    }
    return std::nullopt;
  }

  Measurement run(Program program) {
    const std::filesystem::path log = folder_.path() / "log";
    program.log = log;
    program.limits.time = std::chrono::minutes(2);
    Measurement measurement = measure(supervisor_, program, installation::libraries());
    if (std::string line; !measurement.reason.empty() && std::getline(std::ifstream(log), line)) {
      measurement.reason.text += ": " + printable(line);
    }
    return measurement;
  }

  void judge(const Measurement& measurement, const std::string& known, const std::string& pool,
             const std::string& remedy, const std::string& device = "") {
    // The kernel counts resident pages in batches, and a call can touch a few of its own.
    const Bytes slack = is_resident_pool(pool) ? kKnown / 16 : 0;
    const std::optional<Bytes> rise = rise_in(measurement, known, pool);
    const bool is_right = rise && std::abs(*rise - kKnown) <= slack;
    table_.add({labelled(pool, device), std::to_string(kKnown),
                rise ? std::to_string(*rise) : "nothing",
                is_right ? Table::Cell(slack == 0 ? "ok, exact" : "ok", Colour::kGood)
                         : Table::Cell("FAILED", Colour::kBad)});
    if (is_right) return;
    has_failed_ = true;
    std::string cause =
        (measurement.reason.empty() ? measurement.blind_spot : measurement.reason).text;
    if (cause.empty() && measurement.unmeasured.contains(pool))
      cause = measurement.unmeasured.at(pool);
    if (cause.empty()) cause = "the figure is not what was allocated";
    remarks_ += fmt::format("{}: {}\n  remedy: {}\n",
                            is_virtual(device) ? labelled(pool, device) : pool, cause, remedy);
  }

  /// For what this machine is not expected to have.
  void skip(const std::string& pool, const std::string& why,
            const std::string& status = "not available") {
    table_.add({labelled(pool), "", "", {status, Colour::kWarning}});
    remarks_ += fmt::format("{}: {}\n", pool, why);
  }

  Supervisor supervisor_;
  TemporaryFolder folder_;
  Table table_{{"pool", ">bytes allocated", ">bytes measured", "status"}};
  std::string remarks_;
  bool has_failed_ = false;
};

}  // namespace

int doctor(const Options& options) {
  if (!options.command.empty()) throw InputError("doctor takes no command");
  Doctor doctor;
  doctor.examine_tensors(kCpuPool);
  doctor.examine_tensors(kSimPool);
  doctor.examine_gpus();
  doctor.examine_virtual_gpu();
  doctor.examine_host();
  doctor.examine_plots();
  return doctor.report();
}

}  // namespace peakgate::verbs
