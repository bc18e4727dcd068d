// cuDNN's graph interface, which PyTorch uses for convolutions and attention.
//
// The real library builds each graph and ranks its engines, with a description of the card in the
// place of a handle. Only plans are ours, since finalizing one loads its kernels: a plan answers
// with the workspace of the engine configuration that it was given. A release with no such mode is
// not asked at all. It then has one engine for every graph, which needs no workspace.
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

#include "virtual_gpu/cudnn.h"
#include "virtual_gpu/locked.h"
#include "virtual_gpu/machine.h"

namespace peakgate::virtual_gpu {
namespace {

using cudnn::call;

// The numbers of cudnn_graph.h.
enum Kind : std::uint8_t { kEngine = 2, kHeuristics = 4, kPlan = 5, kCard = 38 };

enum Name : std::uint16_t {
  kHeuristicsResults = 202,
  kHeuristicsCard = 204,
  kConfigurationWorkspace = 303,
  kPlanConfiguration = 401,
  kPlanWorkspace = 402,
  kPlanAsJson = 405,
  kGraphEngineCount = 802,
  kEngineCard = 1307,
  kCardAsJson = 2702,
};

constexpr int kTypeHandle = 0;
constexpr int kTypeInt64 = 3;
constexpr int kTypeDescriptor = 15;
constexpr int kTypeChar = 24;

std::string card_as_json() {
  const auto attribute = [](int number) { return std::to_string(attribute_of(0, number)); };
  const auto three_from = [&](int number) {
    return "[" + attribute(number) + "," + attribute(number + 1) + "," + attribute(number + 2) +
           "]";
  };
  std::string name = machine().name;
  std::erase_if(name, [](char c) { return c == '"' || c == '\\'; });
  const std::initializer_list<std::pair<const char*, std::string>> fields = {
      {"driverVer", std::to_string(kDriverVersion)},
      {"deviceVer", std::to_string(architecture() * 10)},
      {"multiProcessorCount", attribute(kMultiprocessors)},
      {"warpSize", attribute(10)},
      {"maxSharedMemoryPerBlock", attribute(kSharedPerBlock)},
      {"maxSharedMemoryPerBlockOptin", attribute(97)},
      {"reservedSharedMemoryPerBlock", attribute(kReservedSharedPerBlock)},
      {"maxRegistersPerSM", attribute(82)},
      {"maxCtasPerSM", attribute(kBlocksPerMultiprocessor)},
      {"maxThreadsPerBlock", attribute(kThreadsPerBlock)},
      {"maxThreadsPerSM", attribute(kThreadsPerMultiprocessor)},
      {"regsPerBlock", attribute(12)},
      {"maxBlockSize", three_from(2)},
      {"maxGridSize", three_from(5)},
      {"pciDeviceId", attribute(34)},
      {"isTccDriver", attribute(35)},
      {"supportCoopLaunch", attribute(95)},
      {"smClockRateKHz", attribute(13)},
      {"memClockRateKHz", attribute(36)},
      {"l2CacheSize", attribute(38)},
      {"deviceName", '"' + name + '"'},
      {"totalGlobalMem", std::to_string(machine().memory)},
      {"cudaDeviceId", "0"}};
  std::string text;
  for (const auto& [key, value] : fields) {
    text += (text.empty() ? "{\"" : ",\"") + std::string(key) + "\":" + value;
  }
  return text + "}";
}

Handle describe_card() {
  const std::string json = card_as_json();
  Handle made = nullptr;
  const bool is_made = call("cudnnBackendCreateDescriptor", int{kCard}, &made) == kSuccess &&
                       call("cudnnBackendSetAttribute", made, int{kCardAsJson}, kTypeChar,
                            std::ssize(json), json.c_str()) == kSuccess &&
                       call("cudnnBackendFinalize", made) == kSuccess;
  return is_made ? made : nullptr;
}

/// cuDNN's descriptor of the card, with which its heuristics work as if one were there. Null if
/// this release has no such mode.
Handle card() {
  static void* const described = describe_card();
  return described;
}

struct Plan {
  Handle configuration = nullptr;
  std::int64_t workspace = 0;
};

struct Plans {
  std::map<Handle, Plan> by_handle;
};

/// PyTorch reads it to avoid engines that are faulty on some architectures.
std::string plan_as_json() {
  return R"({"engine":{"smVersion":)" + std::to_string(architecture() * 10) + "}}";
}

/// Null for any other descriptor.
Plan* plan_of(Handle descriptor) {
  const Locked<Plans> plans;
  const auto found = plans->by_handle.find(descriptor);
  return found == plans->by_handle.end() ? nullptr : &found->second;
}

bool is_asked() { return card() != nullptr; }

/// Lists are empty, but for the one engine.
int answer_unasked(int name, int type, std::int64_t room, std::int64_t* count, void* values) {
  const bool is_number = type == kTypeInt64 && room > 0;
  if (is_number) answer(static_cast<std::int64_t*>(values), name == kGraphEngineCount);
  return answer(count, is_number || name == kHeuristicsResults);
}

}  // namespace

PEAKGATE_CALL cudnnGetStream(Handle /*handle*/, Handle* stream) { return answer(stream, nullptr); }

PEAKGATE_CALL cudnnBackendCreateDescriptor(int kind, Handle* made) {
  if (!is_asked()) {
    note_missing(
        "the workspaces of convolutions, which this release of cuDNN tells only on a card");
    return answer(made, new_handle());
  }
  if (kind == kPlan) {
    return answer(made, Locked<Plans>()->by_handle.emplace(new_handle(), Plan{}).first->first);
  }
  const int status = call("cudnnBackendCreateDescriptor", kind, made);
  if (status != kSuccess || (kind != kEngine && kind != kHeuristics)) return status;
  Handle described = card();
  return call("cudnnBackendSetAttribute", *made,
              int{kind == kEngine ? kEngineCard : kHeuristicsCard}, kTypeDescriptor,
              std::int64_t{1}, &described);
}

PEAKGATE_CALL cudnnBackendDestroyDescriptor(Handle descriptor) {
  if (!is_asked() || Locked<Plans>()->by_handle.erase(descriptor) > 0) return kSuccess;
  return call("cudnnBackendDestroyDescriptor", descriptor);
}

PEAKGATE_CALL cudnnBackendSetAttribute(Handle descriptor, int name, int type, std::int64_t count,
                                       const void* values) {
  if (!is_asked() || type == kTypeHandle) return kSuccess;
  Plan* const plan = plan_of(descriptor);
  if (plan == nullptr)
    return call("cudnnBackendSetAttribute", descriptor, name, type, count, values);
  if (name == kPlanConfiguration) plan->configuration = *static_cast<const Handle*>(values);
  return kSuccess;
}

PEAKGATE_CALL cudnnBackendFinalize(Handle descriptor) {
  if (!is_asked()) return kSuccess;
  Plan* const plan = plan_of(descriptor);
  if (plan == nullptr) return call("cudnnBackendFinalize", descriptor);
  std::int64_t count = 0;
  return call("cudnnBackendGetAttribute", plan->configuration, int{kConfigurationWorkspace},
              kTypeInt64, std::int64_t{1}, &count, &plan->workspace);
}

PEAKGATE_CALL cudnnBackendGetAttribute(Handle descriptor, int name, int type, std::int64_t room,
                                       std::int64_t* count, void* values) {
  if (!is_asked()) return answer_unasked(name, type, room, count, values);
  const Plan* const plan = plan_of(descriptor);
  if (plan == nullptr) {
    return call("cudnnBackendGetAttribute", descriptor, name, type, room, count, values);
  }
  if (name == kPlanAsJson) {
    const std::string json = plan_as_json();
    answer(count, json.size() + 1);
    return room > 0 ? answer_text(static_cast<char*>(values), room, json) : kSuccess;
  }
  if (name != kPlanWorkspace) return answer(count, 0);
  answer(count, 1);
  return answer(static_cast<std::int64_t*>(values), plan->workspace);
}

}  // namespace peakgate::virtual_gpu
