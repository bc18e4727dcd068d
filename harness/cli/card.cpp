#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <iostream>

#include "cli/cards.h"
#include "cli/installation.h"
#include "cli/verbs.h"
#include "export/table.h"
#include "record/cuda_driver.h"
#include "record/virtual_gpu.h"
#include "runner/gpus.h"
#include "runner/in_child.h"
#include "runner/supervisor.h"
#include "storage/card_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/temporary_folder.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace fs = std::filesystem;
namespace {

constexpr Bytes kLargestContext = Bytes{2} << 30;  // Some three times that of an H100.

/// Loads the kernels and makes the handles that most training needs.
constexpr const char* kTrainingStep = R"(
import sys
sys.path[:] = filter(None, sys.path)
import torch
from torch import nn
torch.cuda.set_device(int(sys.argv[1]))
model = nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Linear(30, 8)).cuda()
optimizer = torch.optim.Adam(model.parameters())
model(torch.randn(8, 8, 32, 32, device="cuda")).square().mean().backward()
optimizer.step()
torch.cuda.synchronize()
free, total = torch.cuda.mem_get_info()
print("\npeakgate-context", total - free - torch.cuda.memory_reserved(), torch.__version__)
)";

struct Answer {
  int error = -1;  // Of making a context.
  int version = 0;
  std::size_t free = 0;
  std::size_t total = 0;
  std::array<int, kCardAttributes.size()> attributes{};  // 0 where the driver is too old for one.
};

void ask_driver(int index, Answer& answer) {
  using record::call_driver;
  void* driver = dlopen(record::kCudaDriver, RTLD_NOW);
  int device = 0;
  if (driver == nullptr || call_driver(driver, "cuInit", 0U) != 0) return;
  if (call_driver(driver, "cuDeviceGet", &device, index) != 0) return;
  call_driver(driver, "cuDriverGetVersion", &answer.version);
  for (std::size_t i = 0; i < kCardAttributes.size(); ++i) {
    call_driver(driver, "cuDeviceGetAttribute", &answer.attributes.at(i),
                kCardAttributes.at(i).number, device);
  }
  void* context = nullptr;
  int error = call_driver(driver, "cuDevicePrimaryCtxRetain", &context, device);
  if (error == 0) error = call_driver(driver, "cuCtxSetCurrent", context);
  if (error == 0) error = call_driver(driver, "cuMemGetInfo_v2", &answer.free, &answer.total);
  answer.error = error;
}

struct InPyTorch {
  Bytes context = 0;
  std::string version;
};

std::optional<InPyTorch> context_in_pytorch(int device) {
  const TemporaryFolder folder;
  const Launch launch{
      .command = {installation::python(), "-c", kTrainingStep, std::to_string(device)},
      .log = folder.path() / "log",
      .timeout = std::chrono::minutes(3)};
  Supervisor supervisor;
  try {
    supervisor.run(launch);
  } catch (const InputError&) {
    return std::nullopt;  // There is no Python.
  }
  if (supervisor.was_interrupted()) throw std::runtime_error("interrupted");
  std::ifstream log(launch.log);
  InPyTorch measured;
  for (std::string word; log >> word;) {
    if (word == "peakgate-context" && log >> measured.context >> measured.version) return measured;
  }
  return std::nullopt;
}

Gpu gpu_numbered(int device) {
  const GpuList list = list_gpus();
  if (list.gpus.empty()) {
    throw InputError(
        fmt::format("there is no GPU to describe: {}. For the bundled cards: {} card "
                    "--list",
                    list.problem, installation::program_name()));
  }
  if (device >= std::ssize(list.gpus)) {
    throw InputError(fmt::format("there is no GPU {}; the driver shows {}, numbered from 0", device,
                                 count_of(std::ssize(list.gpus), "GPU")));
  }
  return list.gpus[device];
}

/// Describes one of this machine's GPUs, by CUDA's number for it. Throws InputError if there is no
/// such GPU, or if other programs hold so much of it that its context cannot be told.
CardFile measure_card(int device) {
  const bool is_virtual = std::getenv(record::kVirtualGpuVariable) != nullptr;
  CardFile file{.origin = is_virtual ? CardOrigin::kVirtual : CardOrigin::kMeasured};
  Card& card = file.card;
  card.name = gpu_numbered(device).model;
  const auto answer = ask_in_child<Answer>([&](Answer& into) { ask_driver(device, into); });
  if (answer.error != 0) {
    throw InputError(
        fmt::format("the driver made no context on GPU {}, with error {}; is another "
                    "program using it?",
                    device, answer.error));
  }
  card.memory = static_cast<Bytes>(answer.total);
  card.context = static_cast<Bytes>(answer.total - answer.free);
  if (card.context > kLargestContext) {
    throw InputError(
        fmt::format("{} of GPU {} is in use, which would be taken for its context; "
                    "end the other programs on it, or choose another with --device",
                    format_size(card.context), device));
  }
  for (std::size_t i = 0; i < kCardAttributes.size(); ++i) {
    const CardAttribute& attribute = kCardAttributes.at(i);
    const int value = answer.attributes.at(i);
    // The file must open even if the driver keeps one of these to itself.
    card.attributes[attribute.number] =
        value >= attribute.least ? value : attribute.usual.value_or(attribute.least);
  }

  file.source = fmt::format("peakgate " PEAKGATE_VERSION
                            " read this from {}, through a driver for CUDA {}.{}.\n",
                            is_virtual ? "a VIRTUAL GPU, not a real card" : "a real card",
                            answer.version / 1000, answer.version % 1000 / 10);
  if (const auto measured = context_in_pytorch(device)) {
    file.source += fmt::format(
        "The context is all that was in use outside the allocator after one training step in\n"
        "PyTorch {}. The driver's alone was {}.\n",
        printable(measured->version), format_size(card.context));
    card.context = measured->context;
  } else {
    file.source += "The context is all that was in use with the driver's alone, and no PyTorch.\n";
    std::cerr << fmt::format(
        "peakgate: {} could not run PyTorch on the GPU, so the context lacks PyTorch's kernels and "
        "handles; PEAKGATE_PYTHON names another Python\n",
        installation::python());
  }
  return file;
}

std::string bundled_cards() {
  Table table({"card", "the driver's name", ">memory", ">context", "figures"});
  for (const std::string& name : card_names()) {
    const CardFile file = find_card(name);
    table.add({name, file.card.name, format_size(file.card.memory), format_size(file.card.context),
               name_of(file.origin)});
  }
  return fmt::format("{}\nFor a card's sources: {} card --show CARD\n",
                     table.render(Palette::for_standard_output()), installation::program_name());
}

void print(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw InputError("cannot write to standard output");
}

}  // namespace

int card(const Options& options) {
  if (!options.command.empty()) throw InputError("card takes no command");
  const auto& [device, file, shown, lists] = options.card;
  if (lists) {
    print(bundled_cards());
  } else if (shown) {
    print(card_file_text(find_card(*shown)));
  } else if (!file) {
    print(card_file_text(measure_card(device)));
  } else {
    if (std::error_code absent; fs::exists(fs::symlink_status(*file, absent))) {
      throw InputError(fmt::format("{} is there already; remove it, or name another file",
                                   printable(file->string())));
    }
    const CardFile measured = measure_card(device);
    write_file_atomically(*file, card_file_text(measured));
    print(fmt::format("Wrote {} from {} {}.\n", printable(file->string()),
                      measured.origin == CardOrigin::kVirtual ? "a virtual" : "this machine's",
                      measured.card.name));
  }
  return 0;
}

}  // namespace peakgate::verbs
