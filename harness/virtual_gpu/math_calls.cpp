// The calls of cuBLAS, cuFFT, cuSOLVER and cuSPARSE that answer something. PyTorch chooses the
// size of cuBLAS's workspaces itself. The others choose theirs on a card, so these are missing.
#include <array>
#include <cstdarg>
#include <string>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/memory.h"
#include "virtual_gpu/stubs.h"

namespace peakgate::virtual_gpu {
namespace {

/// cublasLtMatmulHeuristicResult_t, in which zeros are a success that needs no workspace.
using Heuristic = std::array<std::uint64_t, 12>;

}  // namespace

Arguments collect(int count, Handle first, std::va_list others) {
  Arguments arguments{first};
  for (int i = 1; i < count; ++i) arguments.at(i) = va_arg(others, void*);
  return arguments;
}

int answer_workspace(std::string_view library, const Arguments& arguments, int position,
                     int width) {
  note_missing(std::string(library) + "'s workspaces");
  // Not 0, which some callers take for a failure.
  if (width == 4) return answer(static_cast<int*>(arguments.at(position)), 1);
  if (width == 16) answer(static_cast<std::size_t*>(arguments.at(position + 1)), 1);
  return answer(static_cast<std::size_t*>(arguments.at(position)), 1);
}

PEAKGATE_CALL cublasGetMathMode(Handle /*handle*/, int* mode) { return answer(mode, 0); }
PEAKGATE_ALIAS(cublasGetPointerMode_v2, cublasGetMathMode);

PEAKGATE_CALL cublasLtMatmulAlgoGetHeuristic(Handle /*handle*/, Handle /*operation*/, Handle /*a*/,
                                             Handle /*b*/, Handle /*c*/, Handle /*d*/,
                                             Handle /*preference*/, int /*most*/,
                                             Heuristic* results, int* count) {
  answer(results, Heuristic{});
  return answer(count, 1);
}

PEAKGATE_CALL cufftCreate(int* plan) { return answer(plan, 1); }

PEAKGATE_CALL cusparseXbsrsv2_zeroPivot(Handle /*handle*/, Handle /*info*/, int* position) {
  const int none = -1;
  memory::copy(position, &none, sizeof none);
  return kSuccess;
}
PEAKGATE_ALIAS(cusparseXbsrsm2_zeroPivot, cusparseXbsrsv2_zeroPivot);

}  // namespace peakgate::virtual_gpu
