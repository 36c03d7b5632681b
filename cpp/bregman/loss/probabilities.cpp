#include "bregman/loss/probabilities.hpp"

#include <algorithm>

#include "bregman/base/pack.hpp"

namespace bregman {

// A pack holds one class of several rows, so a row's result does not depend on its neighbours.
void softmax_rows(const double* log_weights, Index rows, Index width, double* out) {
  constexpr double kBelowOne = 1 - 0x1p-53;
  const Index classes = std::max<Index>(width, 2), first = classes - width;
  Matrix lanes(Pack::kSize, classes);
  for (Index start = 0; start < rows; start += Pack::kSize) {
    const Index count = std::min(Pack::kSize, rows - start);
    Pack(0.0).store(&lanes(0, 0));
    for (Index c = 0; c < width; ++c) {
      for (Index i = 0; i < Pack::kSize; ++i) {
        lanes(i, first + c) = log_weights[(start + std::min(i, count - 1)) * width + c];
      }
    }
    const auto read = [&](Index c) { return clamp(Pack::load(&lanes(0, c)), -1e300, 1e300); };
    Pack top = read(0), total = 0.0;
    for (Index c = 1; c < classes; ++c) top = max(top, read(c));
    for (Index c = 0; c < classes; ++c) {
      const Pack term = decay(read(c) - top, -690);
      term.store(&lanes(0, c));
      total += term;
    }
    for (Index c = 0; c < classes; ++c) min(read(c) / total, kBelowOne).store(&lanes(0, c));
    for (Index i = 0; i < count; ++i) {
      for (Index c = 0; c < classes; ++c) *out++ = lanes(i, c);
    }
  }
}

}  // namespace bregman
