// What libFuzzer calls. PEAKGATE_FUZZ names the target.
//
// With PEAKGATE_FUZZ_RECORD, it only prints the seed that stands for that header file.
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>

#include "fuzz/targets.h"
#include "support/error.h"

namespace {

namespace fuzz = peakgate::fuzz;

void (*target)(std::string_view) = nullptr;

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* record = std::getenv("PEAKGATE_FUZZ_RECORD")) {
    std::cout << fuzz::seed_from_record(record) << std::flush;
    std::exit(0);
  }
  const std::map<std::string, decltype(target)> targets{
      {"record", fuzz::read_record}, {"baseline", fuzz::read_baseline},
      {"result", fuzz::read_result}, {"recording", fuzz::read_recording},
      {"suite", fuzz::read_suite},   {"card", fuzz::read_card},
      {"sizes", fuzz::read_sizes}};
  const char* name = std::getenv("PEAKGATE_FUZZ");
  target = targets.at(name == nullptr ? "" : name);
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    target(text_of(data, size));
  } catch (const peakgate::InputError&) {
    return 0;  // A clear refusal is right.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  const bool takes_json = target == fuzz::read_baseline || target == fuzz::read_result ||
                          target == fuzz::read_recording;
  const std::string text =
      takes_json && seed % 8 != 0 ? fuzz::mutate_json(text_of(data, size), seed) : "";
  if (text.empty() || text.size() > room) return LLVMFuzzerMutate(data, size, room);
  return text.copy(reinterpret_cast<char*>(data), room);
}
}
