#include "runner/facts.h"

#include <sstream>

namespace peakgate {
namespace {

void add_holder(std::map<int, std::vector<Holder>>& holders, const std::string& key,
                const std::string& value) {
  int question = 0;
  std::istringstream(key.substr(key.rfind(' ') + 1)) >> question;
  std::vector<Holder>& answers = holders[question];
  if (key.starts_with("holder, more")) {
    if (!answers.empty()) answers.back().text += value;
    return;
  }
  Holder& holder = answers.emplace_back();
  std::istringstream fields(value);
  fields >> holder.bytes >> holder.mechanism >> holder.count >> holder.is_scalar >> std::ws;
  std::getline(fields, holder.text);
}

}  // namespace

void Facts::add(const std::string& key, const std::string& value) {
  const std::string version_of = "version ";
  const std::string most_of = "most of ";
  static const std::map<std::string, bool Facts::*> flags{
      {"is worker", &Facts::is_worker},
      {"no validation", &Facts::lacks_validation},
      {"joined alone", &Facts::has_joined_alone},
      {"loop in module", &Facts::loops_in_module},
      {"late optimizer", &Facts::has_late_optimizer}};
  std::istringstream numbers(value);
  if (const auto flag = flags.find(key); flag != flags.end()) {
    this->*flag->second = true;
  } else if (key.starts_with(version_of)) {
    versions[key.substr(version_of.size())] = value;
  } else if (int own = 0, all = 0; key == "rank" && numbers >> own >> all) {
    if (own < 0 || own >= all || all == 1) return;
    rank = own;
    world_size = all;
  } else if (key == "job") {
    job = value;
  } else if (key == "epochs from") {
    sources.epochs = value;
  } else if (key == "steps from") {
    sources.steps = value;
  } else if (Worker worker; key == "worker" && numbers >> worker.pid >> worker.iterator >>
                                                   worker.index >> worker.prefetch) {
    workers.push_back(worker);
  } else if (int iterator = 0; key == "trained on" && numbers >> iterator) {
    trained_on.insert(iterator);
  } else if (int reader = 0; key == "batch" && numbers >> reader) {
    std::getline(numbers >> std::ws, batches[reader]);
  } else if (std::string name; key == "package" && numbers >> name) {
    numbers >> packages[name];
  } else if (int count = 0; key == "new states" && numbers >> count) {
    late_states += count;
  } else if (std::int64_t steps = 0; key == "epoch steps" && numbers >> steps) {
    epoch_steps = steps;
  } else if (key == "model input") {
    model_input = value;
  } else if (key == "no python sites") {
    has_python_sites = false;
  } else if (std::uint64_t address = 0; key == "module" && numbers >> address) {
    std::getline(numbers >> std::ws, modules[address]);
  } else if (key.starts_with(most_of)) {
    largest[key.substr(most_of.size())] = value;
  } else if (key.starts_with("holder")) {
    add_holder(holders, key, value);
  } else if (key == "failure" && failure.empty()) {
    failure = value;
  }
}

std::string Facts::batch() const {
  if (batches.empty()) return model_input;
  const auto trained = trained_on.empty() ? batches.end() : batches.find(*trained_on.begin());
  return trained != batches.end() ? trained->second : batches.rbegin()->second;
}

}  // namespace peakgate
