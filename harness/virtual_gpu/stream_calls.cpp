// Streams, events and graphs. Work is done as it is asked for, so all that these keep is which
// capture each belongs to, by which PyTorch's allocator chooses a graph's pool.
#include <set>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/contents.h"
#include "virtual_gpu/locked.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

using Graph = Handle;  // The same number names its capture and its executable form.

struct Stream {
  int priority = 0;
  unsigned flags = 0;
  int device = 0;
  Graph capture = nullptr;  // Its last, which may have ended.
};

struct Event {
  Graph capture = nullptr;
};

struct Captures {
  std::set<Graph> open;
};

/// The default streams have small numbers for handles.
Stream& stream_of(Stream* handle) {
  thread_local Stream by_default;
  by_default.device = current_device();
  return memory::address_of(handle) <= 2 ? by_default : *handle;
}

Graph if_open(Graph capture) {
  if (capture == nullptr) return nullptr;
  return Locked<Captures>()->open.contains(capture) ? capture : nullptr;
}

thread_local int capture_mode = 0;

}  // namespace

PEAKGATE_CALL cudaStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  open_context(current_device());
  return answer(stream, new Stream{priority, flags, current_device()});
}
PEAKGATE_ALIAS(cuStreamCreateWithPriority, cudaStreamCreateWithPriority);

PEAKGATE_CALL cudaStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
PEAKGATE_ALIAS(cuStreamCreate, cudaStreamCreateWithFlags);

PEAKGATE_CALL cudaStreamCreate(Stream** stream) { return cudaStreamCreateWithFlags(stream, 0); }

PEAKGATE_CALL cudaStreamDestroy(Stream* stream) {
  if (&stream_of(stream) != stream) return kInvalidValue;
  delete stream;
  return kSuccess;
}
PEAKGATE_ALIAS(cuStreamDestroy_v2, cudaStreamDestroy);

PEAKGATE_CALL cudaStreamGetPriority(Stream* stream, int* priority) {
  return answer(priority, stream_of(stream).priority);
}

PEAKGATE_CALL cudaStreamGetFlags(Stream* stream, unsigned* flags) {
  return answer(flags, stream_of(stream).flags);
}

PEAKGATE_CALL cudaStreamGetDevice(Stream* stream, int* device) {
  return answer(device, stream_of(stream).device);
}

PEAKGATE_CALL cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  answer(least, 0);
  return answer(greatest, -5);
}

PEAKGATE_CALL cudaLaunchHostFunc(Stream* /*stream*/, void (*function)(void*), void* argument) {
  function(argument);
  return kSuccess;
}

PEAKGATE_CALL cudaStreamAddCallback(Stream* stream, void (*function)(Stream*, int, void*),
                                    void* argument) {
  function(stream, kSuccess, argument);
  return kSuccess;
}

PEAKGATE_CALL cudaEventCreate(Event** event) { return answer(event, new Event); }
PEAKGATE_ALIAS(cudaEventCreateWithFlags, cudaEventCreate);
PEAKGATE_ALIAS(cuEventCreate, cudaEventCreate);

PEAKGATE_CALL cudaEventDestroy(Event* event) {
  delete event;
  return kSuccess;
}
PEAKGATE_ALIAS(cuEventDestroy_v2, cudaEventDestroy);

PEAKGATE_CALL cudaEventRecord(Event* event, Stream* stream) {
  return answer(&event->capture, if_open(stream_of(stream).capture));
}
PEAKGATE_ALIAS(cudaEventRecordWithFlags, cudaEventRecord);
PEAKGATE_ALIAS(cuEventRecord, cudaEventRecord);

/// A stream joins a capture by waiting for one of its events.
PEAKGATE_CALL cudaStreamWaitEvent(Stream* stream, Event* event) {
  if (const Graph capture = if_open(event->capture)) stream_of(stream).capture = capture;
  return kSuccess;
}
PEAKGATE_ALIAS(cuStreamWaitEvent, cudaStreamWaitEvent);

/// Every candidate of an autotuner takes as long, so that it makes the same choice in each run.
PEAKGATE_CALL cudaEventElapsedTime(float* milliseconds) { return answer(milliseconds, 10.0F); }
PEAKGATE_ALIAS(cudaEventElapsedTime_v2, cudaEventElapsedTime);
PEAKGATE_ALIAS(cuEventElapsedTime, cudaEventElapsedTime);
PEAKGATE_ALIAS(cuEventElapsedTime_v2, cudaEventElapsedTime);

PEAKGATE_CALL cuStreamBeginCapture_v2(Stream* stream) {
  const Graph graph = stream_of(stream).capture = new_handle();
  contents::begin_capture(memory::address_of(graph));
  Locked<Captures>()->open.insert(graph);
  return kSuccess;
}
PEAKGATE_THROUGH_DRIVER(cudaStreamBeginCapture, cuStreamBeginCapture_v2)

PEAKGATE_CALL cuStreamEndCapture(Stream* stream, Graph* graph) {
  *graph = if_open(stream_of(stream).capture);
  if (*graph == nullptr) return kInvalidValue;
  contents::end_capture();
  Locked<Captures>()->open.erase(*graph);
  return kSuccess;
}
PEAKGATE_THROUGH_DRIVER(cudaStreamEndCapture, cuStreamEndCapture)

PEAKGATE_CALL cudaStreamIsCapturing(Stream* stream, int* status) {
  return answer(status, if_open(stream_of(stream).capture) != nullptr);
}
PEAKGATE_ALIAS(cuStreamIsCapturing, cudaStreamIsCapturing);

PEAKGATE_CALL cudaStreamGetCaptureInfo(Stream* stream, int* status, std::uint64_t* id, Graph* graph,
                                       const void** nodes, const void** edges, std::size_t* count) {
  const Graph capture = if_open(stream_of(stream).capture);
  answer(id, memory::address_of(capture));
  answer(graph, capture);
  answer(nodes, nullptr);
  answer(edges, nullptr);
  answer(count, 0);
  return answer(status, capture != nullptr);
}
PEAKGATE_ALIAS(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);

PEAKGATE_CALL cudaStreamGetCaptureInfo_v2(Stream* stream, int* status, std::uint64_t* id,
                                          Graph* graph, const void** nodes, std::size_t* count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, nullptr, count);
}

PEAKGATE_CALL cudaThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return kSuccess;
}

/// PyTorch warns of a graph with no nodes.
PEAKGATE_CALL cudaGraphGetNodes(Graph graph, Handle* nodes, std::size_t* count) {
  if (nodes != nullptr && *count > 0) *nodes = graph;
  return answer(count, 1);
}

PEAKGATE_CALL cudaGraphInstantiate(Graph* executable, Graph graph) {
  return answer(executable, graph);
}
PEAKGATE_ALIAS(cudaGraphInstantiateWithFlags, cudaGraphInstantiate);

PEAKGATE_CALL cudaGraphLaunch(Graph executable) {
  contents::replay(memory::address_of(executable));
  return kSuccess;
}

}  // namespace peakgate::virtual_gpu
