#include "bregman/loss/probabilities.hpp"

#include <algorithm>

#include "bregman/numerics/pack.hpp"

namespace bregman {
namespace {

// Probabilities stay strictly between 0 and 1, and above the subnormal numbers.
constexpr double kBelowOne = 1 - 0x1p-53, kLeastLog = -690;

void sigmoid_rows(const double* log_odds, Index rows, double* out) {
  constexpr Index kBlock = 256;
  double tails[kBlock];
  for (Index start = 0; start < rows; start += kBlock, log_odds += kBlock, out += 2 * kBlock) {
    const Index count = std::min(kBlock, rows - start);
    map_packs(Values(log_odds, count), tails, [](Pack z) { return decay(min(z, -z), kLeastLog); });
    for (Index i = 0; i < count; ++i) {
      const double large = 1 / (1 + tails[i]);
      const bool rises = log_odds[i] > 0;
      out[2 * i + rises] = std::min(large, kBelowOne);
      out[2 * i + !rises] = tails[i] * large;
    }
  }
}

}  // namespace

// A pack holds one class of several rows, so a row's result does not depend on its neighbours.
void softmax_rows(const double* log_weights, Index rows, Index width, double* out) {
  if (width == 1) return sigmoid_rows(log_weights, rows, out);
  Matrix lanes(Pack::kSize, width);
  for (Index start = 0; start < rows; start += Pack::kSize) {
    const Index count = std::min(Pack::kSize, rows - start);
    for (Index c = 0; c < width; ++c) {
      for (Index i = 0; i < Pack::kSize; ++i) {
        lanes(i, c) = log_weights[(start + std::min(i, count - 1)) * width + c];
      }
    }
    const auto read = [&](Index c) { return clamp(Pack::load(&lanes(0, c)), -1e300, 1e300); };
    Pack top = read(0), total = 0.0;
    for (Index c = 1; c < width; ++c) top = max(top, read(c));
    for (Index c = 0; c < width; ++c) {
      const Pack term = decay(read(c) - top, kLeastLog);
      term.store(&lanes(0, c));
      total += term;
    }
    for (Index c = 0; c < width; ++c) min(read(c) / total, kBelowOne).store(&lanes(0, c));
    for (Index i = 0; i < count; ++i) {
      for (Index c = 0; c < width; ++c) *out++ = lanes(i, c);
    }
  }
}

}  // namespace bregman
