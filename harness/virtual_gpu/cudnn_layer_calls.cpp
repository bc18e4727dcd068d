// The sizes that cuDNN tells only with a handle, and so only on a card: those of recurrent layers,
// batch norm and the CTC loss.
#include <array>

#include "virtual_gpu/cudnn.h"

namespace peakgate::virtual_gpu {
namespace {

enum Cell : std::uint8_t { kRelu, kTanh, kLstm, kGru };

struct Recurrent {
  int cell = 0;
  int directions = 1;
  int data_type = 0;
  int input = 0;
  int hidden = 0;
  int output = 0;  // Less than `hidden` with a projection.
  int layers = 0;

  [[nodiscard]] int gates() const { return std::array{1, 1, 4, 3}.at(cell); }
  [[nodiscard]] bool projects() const { return output != hidden; }

  [[nodiscard]] std::size_t element_bytes() const {
    return data_type == 0 ? 4 : (data_type == 1 ? 8 : 2);  // NOLINT(*-nested-conditional-operator)
  }

  /// The rows and columns of a matrix: the gates' for the input, then those for the state, then the
  /// projection. `layer` counts each direction.
  [[nodiscard]] std::array<int, 2> shape(int layer, int matrix) const {
    if (matrix < gates()) return {hidden, layer < directions ? input : output * directions};
    if (matrix < 2 * gates()) return {hidden, output};
    return {projects() ? output : 0, hidden};
  }

  // In elements. All the matrices come first, and then all the biases.
  [[nodiscard]] std::size_t matrix_offset(int layer, int matrix) const {
    const int per_layer = (2 * gates()) + 1;
    std::size_t elements = 0;
    for (int i = 0; i < (layer * per_layer) + matrix; ++i) {
      const auto [rows, columns] = shape(i / per_layer, i % per_layer);
      elements += static_cast<std::size_t>(rows) * columns;
    }
    return elements;
  }

  [[nodiscard]] std::size_t bias_offset(int layer, int matrix) const {
    const std::size_t biases = (layer * 2 * gates()) + matrix;
    return matrix_offset(layers * directions, 0) + (biases * hidden);
  }

  [[nodiscard]] std::size_t weight_bytes() const {
    return bias_offset(layers * directions, 0) * element_bytes();
  }
};

Recurrent recurrent_of(Handle descriptor) {
  Recurrent net;
  int is_bidirectional = 0;
  constexpr void* kUnread = nullptr;
  if (cudnn::call("cudnnGetRNNDescriptor_v8", descriptor, kUnread, &net.cell, kUnread,
                  &is_bidirectional, kUnread, &net.data_type, kUnread, kUnread, &net.input,
                  &net.hidden, &net.output, &net.layers, kUnread, kUnread) != kSuccess) {
    refuse("a recurrent layer that cuDNN does not describe");
  }
  net.directions += is_bidirectional;
  return net;
}

/// The time steps of a batch, with its padding.
std::size_t positions_of(Handle data) {
  int type = 0;
  int layout = 0;
  int steps = 0;
  int batch = 0;
  int width = 0;
  double padding = 0;
  if (cudnn::call("cudnnGetRNNDataDescriptor", data, &type, &layout, &steps, &batch, &width, 0,
                  static_cast<int*>(nullptr), &padding) != kSuccess) {
    refuse("a recurrent layer's input that cuDNN does not describe");
  }
  return static_cast<std::size_t>(steps) * batch;
}

int describe(Handle tensor, int data_type, std::array<int, 2> shape) {
  const std::array sizes = {1, shape[0], shape[1]};
  const std::array strides = {shape[0] * shape[1], shape[1], 1};
  return cudnn::call("cudnnSetTensorNdDescriptor", tensor, data_type, 3, sizes.data(),
                     strides.data());
}

int answer_missing(std::size_t* bytes, std::string_view what) {
  note_missing(what);
  return answer(bytes, 0);
}

constexpr std::string_view kOfBatchNorm = "cuDNN's workspaces for batch norm";
constexpr std::string_view kOfCtc = "cuDNN's workspace for the CTC loss";

}  // namespace

PEAKGATE_CALL cudnnGetRNNWeightSpaceSize(Handle /*handle*/, Handle descriptor, std::size_t* bytes) {
  return answer(bytes, recurrent_of(descriptor).weight_bytes());
}

PEAKGATE_CALL cudnnGetRNNWeightParams(Handle /*handle*/, Handle descriptor, int layer,
                                      std::size_t /*bytes*/, char* weights, int matrix,
                                      Handle matrix_shape, char** matrix_start, Handle bias_shape,
                                      char** bias_start) {
  const Recurrent net = recurrent_of(descriptor);
  answer(matrix_start, weights + (net.matrix_offset(layer, matrix) * net.element_bytes()));
  answer(bias_start, weights + (net.bias_offset(layer, matrix) * net.element_bytes()));
  if (matrix_shape != nullptr) describe(matrix_shape, net.data_type, net.shape(layer, matrix));
  if (bias_shape != nullptr) describe(bias_shape, net.data_type, {net.hidden, 1});
  return kSuccess;
}

/// The reserve holds, for each layer and position, some vectors of the hidden size, less the last
/// layer's output. That gives to the byte what a P100 returned for an LSTM (6 vectors) and a GRU
/// (7) of four layers, in pytorch/pytorch#2895. The workspace there was 1.45 times the weights.
PEAKGATE_CALL cudnnGetRNNTempSpaceSizes(Handle /*handle*/, Handle descriptor, int is_training,
                                        Handle data, std::size_t* workspace, std::size_t* reserve) {
  note_missing("part of cuDNN's workspaces for recurrent layers, which are estimated by a rule");
  const Recurrent net = recurrent_of(descriptor);
  const std::size_t vectors = (std::array{2, 2, 6, 7}.at(net.cell) * net.layers) - 1;
  const std::size_t vector_bytes = net.element_bytes() * net.hidden * net.directions;
  answer(reserve, is_training == 0 ? 0 : vectors * vector_bytes * positions_of(data));
  return answer(workspace, net.weight_bytes() * 145 / 100);
}

PEAKGATE_CALL cudnnDropoutGetStatesSize(Handle /*handle*/, std::size_t* bytes) {
  return answer_missing(bytes, "cuDNN's random state for dropout in recurrent layers");
}

PEAKGATE_CALL cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    Handle /*handle*/, int /*mode*/, int /*fused*/, Handle /*x*/, Handle /*z*/, Handle /*y*/,
    Handle /*scale*/, Handle /*activation*/, std::size_t* bytes) {
  return answer_missing(bytes, kOfBatchNorm);
}

PEAKGATE_CALL cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    Handle /*handle*/, int /*mode*/, int /*fused*/, Handle /*x*/, Handle /*y*/, Handle /*dy*/,
    Handle /*dz*/, Handle /*dx*/, Handle /*scale*/, Handle /*activation*/, std::size_t* bytes) {
  return answer_missing(bytes, kOfBatchNorm);
}

PEAKGATE_CALL cudnnGetBatchNormalizationTrainingExReserveSpaceSize(Handle /*handle*/, int /*mode*/,
                                                                   int /*fused*/,
                                                                   Handle /*activation*/,
                                                                   Handle /*x*/,
                                                                   std::size_t* bytes) {
  return answer_missing(bytes, kOfBatchNorm);
}

PEAKGATE_CALL cudnnGetCTCLossWorkspaceSize(Handle /*handle*/, Handle /*scores*/,
                                           Handle /*gradients*/, const int* /*labels*/,
                                           const int* /*label_lengths*/, const int* /*lengths*/,
                                           int /*algorithm*/, Handle /*loss*/, std::size_t* bytes) {
  return answer_missing(bytes, kOfCtc);
}

PEAKGATE_CALL cudnnGetCTCLossWorkspaceSize_v8(Handle /*handle*/, int /*algorithm*/, Handle /*loss*/,
                                              Handle /*scores*/, Handle /*gradients*/,
                                              std::size_t* bytes) {
  return answer_missing(bytes, kOfCtc);
}

}  // namespace peakgate::virtual_gpu
