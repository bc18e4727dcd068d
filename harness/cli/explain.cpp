#include "cli/explain.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/advice.h"
#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "export/phrases.h"

namespace peakgate {
namespace {

/// One fault: the regressions and findings that share a process, a pool and a shape.
struct Topic {
  std::string process;
  std::string pool;
  Shape shape = Shape::kNone;
  std::string phase;
  std::vector<Attribution*> causes;
};

std::vector<Topic> topics_of(RunResult& run) {
  std::vector<Topic> topics;
  const auto add = [&](auto& item) {
    // Only tensors and the heap have holders that Python can see.
    if (!is_tensor_pool(item.pool) && item.pool != kHeapPool) return;
    if (item.cause.sites.empty() || role_kind(item.process) == kTreeRole) return;
    const auto key_of = [](const auto& one) { return std::tie(one.process, one.pool, one.shape); };
    auto topic =
        std::ranges::find_if(topics, [&](const Topic& t) { return key_of(t) == key_of(item); });
    if (topic == topics.end())
      topic = topics.insert(topic, {item.process, item.pool, item.shape, item.phase});
    topic->causes.push_back(&item.cause);
  };
  std::ranges::for_each(run.judgement.regressions, add);
  // Under a regression, the facts that it does not rest on can wait.
  const std::size_t regressed = topics.size();
  for (ProcessReport& process : run.processes) {
    for (Finding& finding : process.shapes.findings) {
      const std::size_t before = topics.size();
      add(finding);
      if (topics.size() > before && regressed > 0 && !is_growth(finding.shape)) topics.pop_back();
    }
  }
  return topics;
}

Question question_on(const Topic& topic) {
  const Attribution& cause = *topic.causes.front();
  Question question{
      .role = topic.process, .pool = topic.pool, .when = cause.when.value_or(Instant{})};
  for (const Site& site : cause.sites) {
    question.digests.insert(question.digests.end(), site.digests.begin(), site.digests.end());
  }
  return question;
}

/// Python is read between two of its instructions, and a peak may lie within one.
bool was_gone_when_read(const Topic& topic, const std::vector<Holder>& holders) {
  const Attribution& cause = *topic.causes.front();
  if (!cause.when || cause.when->level == 0) return false;
  Bytes missing = 0;
  for (const Site& site : cause.sites) missing += site.bytes - site.baseline.value_or(0);
  missing /= 4;
  for (const Holder& holder : holders) {
    if (holder.bytes == 0) return false;  // The search failed or was cut short.
    missing -= holder.bytes;
  }
  return missing > 0;
}

void take_answer(const Topic& topic, std::vector<Holder> holders, std::vector<Remark>& notes) {
  if (!holders.empty() && was_gone_when_read(topic, holders)) {
    holders = {
        {.bytes = 1, .text = "native code: temporaries that one call freed before it returned"}};
  }
  for (const Holder& holder : holders) {
    if (holder.mechanism == "failed")
      notes.push_back(say::kSearchFailed(topic.pool, topic.process, holder.text));
    if (holder.mechanism == "incomplete")
      notes.push_back(say::kSearchCutShort(topic.pool, topic.process));
  }
  std::erase_if(holders, [](const Holder& holder) { return holder.bytes == 0; });
  for (Attribution* cause : topic.causes)
    set_holders(*cause, holders, topic.pool, topic.shape, topic.phase);
}

}  // namespace

void explain(RunResult& run, const Ask& ask) {
  constexpr std::size_t kMostQuestions = 6;
  std::vector<Topic> topics = topics_of(run);
  if (!run.environment.contains("python")) {
    for (const Topic& topic : topics) {
      for (Attribution* cause : topic.causes)
        cause->holder = "native code; " + describe(cause->sites.front().life);
    }
    return;
  }
  if (topics.empty()) return;
  if (!run.missing_ranks().empty()) {
    run.notes.push_back(say::kExplainOnOneNode());
    return;
  }
  topics.resize(std::min(topics.size(), kMostQuestions));
  std::vector<Question> questions;
  std::ranges::transform(topics, std::back_inserter(questions), question_on);
  const std::optional<Measurement> asked = ask(questions);
  if (!asked) {
    run.notes.push_back(say::kNoExplainingRun());
    return;
  }
  const Measurement& answers = *asked;
  std::set<std::pair<std::string, std::string>> pools;
  for (int number = 0; number < std::ssize(topics); ++number) {
    const auto answered = std::ranges::find_if(answers.processes, [&](const Trace& trace) {
      return trace.role.name == topics[number].process && trace.holders.contains(number);
    });
    const Topic& topic = topics[number];
    const std::vector<Holder> holders =
        answered == answers.processes.end() ? std::vector<Holder>{} : answered->holders.at(number);
    // A pool's first topic is the one that is shown.
    if (pools.emplace(topic.process, topic.pool).second && holders.empty())
      run.notes.push_back(say::kHolderGone(topic.pool, topic.process));
    take_answer(topic, holders, run.notes);
  }
}

}  // namespace peakgate
