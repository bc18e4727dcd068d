#include "cli/session.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "analysis/gate/collected_run.h"
#include "analysis/sentences.h"
#include "cli/explain.h"
#include "cli/installation.h"
#include "cli/job_run.h"
#include "cli/output_folder.h"
#include "cli/provenance.h"
#include "export/phrases.h"
#include "export/terminal.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kCollectVariable =
    "PEAKGATE_COLLECT";  // peakgate/attach/garbage.py reads it.

/// A pipe gives its data once. Empty if the job is given none that is used up.
std::string drained_pipe_of(const Job& job) {
  const auto is_drained = [](int file) {
    struct stat status{};
    pollfd state{.fd = file, .events = POLLIN};
    return fstat(file, &status) == 0 && S_ISFIFO(status.st_mode) && poll(&state, 1, 0) == 1 &&
           state.revents == POLLHUP;
  };
  for (const std::string& word : job.program.command) {
    const std::size_t at = word.rfind("/dev/fd/");  // As the shell's <(...) gives.
    if (at != std::string::npos &&
        is_drained(static_cast<int>(std::strtol(word.c_str() + at + 8, nullptr, 10))))
      return word.substr(at);
  }
  return !job.is_scenario && is_drained(STDIN_FILENO) ? "standard input" : "";
}

std::string purpose_of(const Job& job, const Program& program) {
  if (program.limits.device != job.program.limits.device)
    return fmt::format("stay within {}", program.limits.device.value_or(0));
  if (!program.questions.empty()) return "explain " + printable(encode(program.questions));
  return program.environment.contains(kCollectVariable) ? "collect garbage" : "measure";
}

}  // namespace

std::string run_label(int number, int count) {
  return count == 1 ? "" : fmt::format("run {} of {}", number, count);
}

Session::Session(Verb verb, const Options& options) : options_(options), result_{.verb = verb} {
  jobs_ = options.from.empty() ? plan(options) : replay_.emplace(options).jobs(options);
}

Session::Session(Verb verb, const Options& options, std::vector<Job> jobs,
                 const std::vector<std::string>& inputs)
    : options_(options),
      jobs_(std::move(jobs)),
      reads_out_(has_input(options.out, inputs)),
      result_{.verb = verb} {
  // The product of `update --from` is the baseline, but that of `join` is its result.
  if (reads_out_ && options.from.empty()) {
    throw InputError(
        fmt::format("--out {}: would replace a result that is read; name another folder",
                    options.out.string()));
  }
}

int Session::run(const std::function<RunResult(const Job&)>& conclude) {
  std::optional<OutputFolder> output;
  if (!reads_out_) {
    std::vector<fs::path> logs;
    for (const Job& job : jobs_) {
      if (!job.program.log.empty()) logs.push_back(job.program.log);
    }
    output.emplace(options_.out, options_.from).refuse_to_replace_others(!options_.no_report);
    output->expect_logs(logs);
  }
  result_.provenance = replay_ ? replay_->provenance() : find_provenance(supervisor_);
  if (replay_) {
    std::cerr << fmt::format("peakgate: judging {}, recorded at {}; nothing is run\n",
                             replay_->file().string(), result_.provenance.time);
  }
  result_.provenance.program = program_invocation_name;
  for (const Job& job : jobs_) {
    RunResult run = conclude(job);
    if (job.headroom && !job.canary && run.was_measured) hold_to_headroom(job, *job.headroom, run);
    if (options_.explain && !supervisor_.was_interrupted()) {
      explain(run,
              [&](const std::vector<Question>& questions) { return ask(job, run, questions); });
    }
    result_.runs.push_back(std::move(run));
  }

  // Streams, unlike fmt::print, do not throw if the reader of a pipe has gone.
  std::cout << '\n'
            << result_to_text(result_,
                              {Palette::for_standard_output(), installation::program_name(),
                               options_.stacks, options_.explain})
            << std::flush;
  if (output) {
    output->deliver(result_, !replay_ && has_measured_ ? &recording_ : nullptr, !options_.no_report,
                    supervisor_);
  } else {
    std::cout << "Kept:   " << (options_.out / kResultName).string() << ", which was read\n";
  }
  return result_.exit_code();
}

std::optional<Measurement> Session::obtain(const Job& job, const Program& program) {
  if (replay_) return replay_->take(job, purpose_of(job, program));
  RecordedRun run{as_recorded(job), purpose_of(job, program),
                  take_measurement(supervisor_, job.name, program)};
  Measurement& measurement = run.measurement;
  for (Trace& trace : measurement.processes)
    trace.garbage.is_collected = program.environment.contains(kCollectVariable);
  recording_.add(run);
  return std::move(measurement);
}

bool Session::can_measure(const Job& job) const {
  return !replay_ || replay_->has(job, purpose_of(job, job.program));
}

RunResult Session::measure(const Job& job, const std::string& why) {
  RunResult run{.judgement = {.reason = can_measure(job) ? say::kNotRun() : say::kNotRecorded()}};
  identify(run, job, result_.verb);
  if (supervisor_.was_interrupted() || !can_measure(job)) return run;
  announce(run, why);
  const bool has_run = std::exchange(has_measured_, true) && !replay_;
  const std::string pipe = has_run ? drained_pipe_of(job) : "";

  run = run_of(job, obtain(job, job.program).value_or(Measurement{}), result_.verb, options_);
  run.is_garbled |= supervisor_.was_interrupted();
  if (run.was_measured && supervisor_.was_interrupted()) {  // During the analysis.
    run.was_measured = false;
    run.judgement = {.reason = say::kInterrupted()};
  }
  if (!pipe.empty() && (!run.was_measured || run.training_steps() == 0)) {
    const Remark fact = say::kEmptyPipe(pipe);
    if (run.was_measured) {
      run.notes.push_back(fact);
    } else {
      run.judgement.reason.text += "; " + fact.text;
    }
  }
  if (!job.program.log.empty() && run.outcome == Outcome::kFailed) {
    run.notes.push_back(say::kLog(job.program.log.string()));
  }
  return run;
}

void Session::tell_garbage_apart(Job job, std::span<RunResult> runs) {
  if (!runs.front().missing_ranks().empty()) return;  // One node cannot run again by itself.
  job.program.environment[kCollectVariable] = "1";
  const RunResult collected = measure(job, "running again to tell garbage from a leak");
  if (replay_ && collected.processes.empty()) {
    runs.front().notes.push_back(say::kNoCollectedRun());
  }
  if (!collected.was_measured) return;
  for (RunResult& run : runs) take_growth_from(collected.processes, run.processes);
}

/// The cache would give way under a limit, and fragments would not. So where the figures leave it
/// open, the job is run with the headroom set aside.
void Session::hold_to_headroom(const Job& job, double headroom, RunResult& run) {
  if (run.room) run.room->headroom = headroom;
  if (result_.verb == Verb::kUpdate) return;
  const auto cannot_tell = [&](const Remark& reason) {
    if (run.judgement.verdict == Verdict::kRegression) return;
    run.was_measured = false;
    run.judgement = {.reason = reason};
  };
  if (!run.room) return cannot_tell(say::kNoCard());
  const Room& room = *run.room;
  const Bytes limit = less_headroom(room.capacity, headroom);
  if (room.taken <= limit) return;
  std::string fault = "leaves " + percent(room.free_share(room.needed));
  if (room.needed <= limit) {
    Program program = job.program;
    program.limits.device = limit;
    announce(run, "running again with the headroom set aside");
    const std::optional<Measurement> within = obtain(job, program);
    if (within && within->outcome == Outcome::kCompleted) return;
    if (!within || within->outcome != Outcome::kOutOfMemory)
      return cannot_tell(
          say::kHeadroomUnsure(within ? within->reason.text : "the recording has none"));
    fault = "with that set aside it runs out, since the allocator's cache is in fragments";
  }
  run.judgement.verdict = Verdict::kRegression;
  run.judgement.reason = say::kTooLittleRoom(percent(headroom), fault);
}

void Session::announce(const RunResult& run, const std::string& why) const {
  if (replay_) return;
  std::cerr << fmt::format("[{}/{}] {}{}\n", result_.runs.size() + 1, jobs_.size(), title_of(run),
                           why.empty() ? "" : ": " + why);
}

/// The program is ended after the last reading, and has room for the search.
std::optional<Measurement> Session::ask(const Job& job, const RunResult& run,
                                        const std::vector<Question>& questions) {
  constexpr Bytes kRoomForSearch = Bytes{1} << 30;
  Program program = job.program;
  program.questions = questions;
  if (program.limits.memory) *program.limits.memory += kRoomForSearch;
  if (program.limits.time) *program.limits.time += std::chrono::seconds(30) * questions.size();
  if (std::ranges::none_of(questions, &Question::is_about_worker)) {
    const Question& last =
        *std::ranges::max_element(questions, {}, [](auto& q) { return q.when.steps; });
    program.limits.steps =
        std::min(last.when.steps + 1, program.limits.steps.value_or(INT64_MAX - 1) + 1);
  }
  announce(run, "running again to find who holds the memory");
  return obtain(job, program);
}

std::vector<RunResult> Session::measure_repeatedly(const Job& job, int count) {
  std::vector<RunResult> runs;
  do {
    runs.push_back(measure(job, run_label(static_cast<int>(runs.size()) + 1, count)));
  } while (std::ssize(runs) < count && can_measure(job) && runs.back().was_measured &&
           (result_.verb == Verb::kRun || runs.back().missing_ranks().empty()));
  return runs;
}

}  // namespace peakgate
