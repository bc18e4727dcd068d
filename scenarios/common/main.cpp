// Makes a scenario a Google Benchmark program, with a benchmark NAME/VARIANT/DEVICE for each case.
#include <ATen/Context.h>
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string_view>

#include "common/training_loop.h"
#include "peakgate/benchmark.h"
#include "peakgate/sim_device.h"

namespace peakgate::scenario {
namespace {

Setting* find_setting(std::vector<Setting>& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

Definition define_with_loop_settings() {
  Definition definition = define();
  std::vector<Setting> settings = loop_settings();
  for (const Setting& own : definition.settings) {
    if (Setting* shared = find_setting(settings, own.name)) {
      shared->value = own.value;
    } else {
      settings.push_back(own);
    }
  }
  definition.settings = settings;
  return definition;
}

/// The build keeps this beside the binary, so that peakgate can list and check a suite at once.
void describe_as_toml(const Definition& definition) {
  std::cout << "summary = " << std::quoted(definition.summary) << "\nvariants = [";
  for (const std::string& variant : definition.variants) std::cout << std::quoted(variant) << ", ";
  std::cout << "]\ncuda = " << std::boolalpha << at::detail::getCUDAHooks().isBuilt() << '\n';
  for (const auto& [name, value, help, minimum] : definition.settings) {
    std::cout << "[[settings]]\nname = " << std::quoted(name) << "\nvalue = " << value
              << "\nminimum = " << minimum << "\nhelp = " << std::quoted(help) << '\n';
  }
}

void assign(std::vector<Setting>& settings, std::string_view assignment) {
  const std::size_t equals = std::min(assignment.find('='), assignment.size());
  Setting* setting = find_setting(settings, assignment.substr(0, equals));
  if (setting == nullptr) {
    std::string names;
    for (const Setting& known : settings) names += " " + known.name;
    throw std::invalid_argument("unknown setting in " + std::string(assignment) + "; use" + names);
  }
  const std::string_view text = assignment.substr(std::min(equals + 1, assignment.size()));
  const auto [end, error] = std::from_chars(text.begin(), text.end(), setting->value);
  if (error != std::errc() || end != text.end() || setting->value < setting->minimum) {
    throw std::invalid_argument(setting->name + " takes a whole number of at least " +
                                std::to_string(setting->minimum));
  }
}

/// The simulated device is last: once set up, it takes CUDA's place as LibTorch's accelerator.
std::vector<std::string> device_names() {
  std::vector<std::string> names{"cpu"};
  for (std::size_t i = 0; i < at::getNumGPUs(); ++i) names.push_back("cuda:" + std::to_string(i));
  names.emplace_back("sim");
  return names;
}

void run(benchmark::State& state, const Definition& definition, const std::string& variant,
         const std::string& device) {
  Options options{.variant = variant, .device = device == "sim" ? sim::device() : device};
  for (const Setting& setting : definition.settings) options.settings[setting.name] = setting.value;
  if (device == "sim") state.SetLabel("simulated device");

  EpochCounters counters(options.setting("epochs"));
  for ([[maybe_unused]] auto iteration : state) {
    fit(options, *definition.create(options), [&] { counters.collect(); });
  }
  counters.report(state);
}

void print_help() {
  std::cout << "  --set=NAME=VALUE  change a setting\n"
               "  --describe        print the variants and settings\n"
               "and Google Benchmark's options:\n";
  benchmark::PrintDefaultHelp();
}

int run_program(int argc, char** argv) {
  // Left to itself, glibc moves this threshold and fragments, and `rss` then turns on details such
  // as the length of the program's path. Pinned, large tensors go back to the kernel when freed.
  // That keeps the committed baselines still. The soak runs as users do.
  if (std::getenv("PEAKGATE_DEFAULT_MALLOC") == nullptr) mallopt(M_MMAP_THRESHOLD, 128 << 10);
  Definition definition = define_with_loop_settings();
  benchmark::Initialize(&argc, argv, print_help);
  for (const std::string_view argument : std::vector(argv + 1, argv + argc)) {
    if (argument == "--describe") {
      describe_as_toml(definition);
      return 0;
    }
    if (!argument.starts_with("--set=")) {
      throw std::invalid_argument("unknown argument " + std::string(argument) + "; try --help");
    }
    assign(definition.settings, argument.substr(argument.find('=') + 1));
  }

  const std::filesystem::path name = std::filesystem::canonical("/proc/self/exe").filename();
  for (const std::string& device : device_names()) {
    for (const std::string& variant : definition.variants) {
      const auto body = [=](benchmark::State& state) { run(state, definition, variant, device); };
      benchmark::RegisterBenchmark((name / variant / device).c_str(), body)
          ->Iterations(1)
          ->Unit(benchmark::kMillisecond);
    }
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched == 0 ? 2 : 0;
}

}  // namespace
}  // namespace peakgate::scenario

int main(int argc, char** argv) {
  try {
    return peakgate::scenario::run_program(argc, argv);
  } catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const c10::Error& error) {
    std::cerr << error.what_without_backtrace() << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
