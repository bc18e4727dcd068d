// cuDNN's graph interface, which PyTorch uses for convolutions and attention.
//
// The real library builds each graph and ranks its engines, with a description of the card in the
// place of a handle. Only plans are ours, since finalizing one loads its kernels: a plan answers
// with the workspace of the engine configuration that it was given. A release with no such mode is
// not asked at all. It then has one engine for every graph, which needs no workspace.
#include <map>

#include "virtual_gpu/cudnn.h"
#include "virtual_gpu/locked.h"

namespace peakgate::virtual_gpu {
namespace {

using cudnn::call;
using cudnn::kTypeDescriptor;
using cudnn::kTypeInt64;

enum Kind : std::uint8_t { kEngine = 2, kHeuristics = 4, kPlan = 5 };

enum Name : std::uint16_t {
  kHeuristicsResults = 202,
  kHeuristicsCard = 204,
  kConfigurationWorkspace = 303,
  kPlanConfiguration = 401,
  kPlanWorkspace = 402,
  kGraphEngineCount = 802,
  kEngineCard = 1307,
};

constexpr int kTypeHandle = 0;

struct Plan {
  Handle configuration = nullptr;
  std::int64_t workspace = 0;
};

struct Plans {
  std::map<Handle, Plan> by_handle;
};

/// Null for any other descriptor.
Plan* plan_of(Handle descriptor) {
  const Locked<Plans> plans;
  const auto found = plans->by_handle.find(descriptor);
  return found == plans->by_handle.end() ? nullptr : &found->second;
}

bool is_asked() { return cudnn::card() != nullptr; }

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
  Handle card = cudnn::card();
  return call("cudnnBackendSetAttribute", *made,
              int{kind == kEngine ? kEngineCard : kHeuristicsCard}, kTypeDescriptor,
              std::int64_t{1}, &card);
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
  if (name != kPlanWorkspace) return answer(count, 0);
  answer(count, 1);
  return answer(static_cast<std::int64_t*>(values), plan->workspace);
}

}  // namespace peakgate::virtual_gpu
