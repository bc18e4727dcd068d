// Reads from a virtual GPU in C++. The result must name each line that is marked NAMED, and no
// other.
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <cstdint>
#include <iostream>

int main() {
  const at::Tensor copied = at::arange(5).to(at::kCUDA);
  std::cout << "copied " << copied[3].item<std::int64_t>() << '\n';
  std::cout << "set " << at::zeros({3}, at::kCUDA)[1].item<double>() << '\n';

  const at::Tensor loss = at::empty({64}, at::kCUDA).normal_().mean();
  const bool is_finite = std::isfinite(loss.item<double>() + loss.cpu().item<float>());
  std::cout << "finite " << is_finite << '\n';

  copied.add_(1);
  std::cout << copied[3].item<std::int64_t>() << '\n';  // NAMED
  std::cout << loss.gt(0).item<bool>() << '\n';         // NAMED
  std::cout << loss.is_nonzero() << '\n';               // NAMED
  std::cout << copied.nonzero().numel() << '\n';        // NAMED
}
