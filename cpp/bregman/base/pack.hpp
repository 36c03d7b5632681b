// One vector register of doubles, so that a fused loop is written once for every instruction set.
#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

struct Pack {
  using Native = Eigen::internal::packet_traits<double>::type;
  static constexpr Index kSize = Eigen::internal::packet_traits<double>::size;

  Pack() = default;
  Pack(double scalar) : value(Eigen::internal::pset1<Native>(scalar)) {}
  Pack(Native native) : value(native) {}

  static Pack load(const double* from) { return Eigen::internal::ploadu<Native>(from); }
  void store(double* to) const { Eigen::internal::pstoreu(to, value); }
  double first() const { return Eigen::internal::pfirst(value); }
  double sum() const { return Eigen::internal::predux(value); }

  friend Pack operator+(Pack a, Pack b) { return Eigen::internal::padd(a.value, b.value); }
  friend Pack operator-(Pack a, Pack b) { return Eigen::internal::psub(a.value, b.value); }
  friend Pack operator*(Pack a, Pack b) { return Eigen::internal::pmul(a.value, b.value); }
  friend Pack operator/(Pack a, Pack b) { return Eigen::internal::pdiv(a.value, b.value); }
  Pack operator-() const { return Eigen::internal::pnegate(value); }
  Pack& operator+=(Pack other) { return *this = *this + other; }

  Native value;
};

inline Pack max(Pack a, Pack b) { return Eigen::internal::pmax(a.value, b.value); }
inline Pack min(Pack a, Pack b) { return Eigen::internal::pmin(a.value, b.value); }
inline Pack clamp(Pack x, Pack low, Pack high) { return min(max(x, low), high); }

// a * b + c.
inline Pack fused(Pack a, Pack b, Pack c) {
  return Eigen::internal::pmadd(a.value, b.value, c.value);
}

// a < b ? yes : no, in each lane.
inline Pack if_less(Pack a, Pack b, Pack yes, Pack no) {
#if defined(EIGEN_VECTORIZE_AVX512)
  // Eigen would expand the mask to a vector and compare that again.
  return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a.value, b.value, _CMP_LT_OQ), no.value, yes.value);
#else
  return Eigen::internal::pselect(Eigen::internal::pcmp_lt(a.value, b.value), yes.value, no.value);
#endif
}

inline int count_negative(Pack x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return __builtin_popcount(_mm512_cmp_pd_mask(x.value, _mm512_setzero_pd(), _CMP_LT_OQ));
#elif defined(EIGEN_VECTORIZE_AVX)
  return __builtin_popcount(_mm256_movemask_pd(_mm256_cmp_pd(x.value, Pack(0.0).value, _CMP_LT_OQ)));
#else
  return static_cast<int>(if_less(x, 0.0, 1.0, 0.0).sum());
#endif
}

// exp(x) for x <= 0. The floor keeps products of two results away from slow subnormal numbers.
inline Pack decay(Pack x, double floor = -230) { return Eigen::internal::pexp(max(x, floor).value); }

// Eigen's vector logarithm is wrong on subnormal numbers, hence the floor.
inline Pack log(Pack x) { return Eigen::internal::plog(max(x, 1e-300).value); }

// log(1 + x) without losing a tiny x, given 1 / (1 + x). Eigen's own log1p is not vectorised.
inline Pack log1p(Pack x, Pack reciprocal) {
  const Pack sum = x + 1.0;
  return fused(x - (sum - 1.0), reciprocal, log(sum));
}

// (1 - x) log(1 - x) for x in [0, 1], accurate for a tiny x.
inline Pack complement_entropy(Pack x) {
  const Pack rest = Pack(1.0) - x;
  return fused(rest, log(rest), (Pack(1.0) - rest) - x);
}

// The logistic function at x, with its derivative and its integral.
struct Sigmoid {
  explicit Sigmoid(Pack x) {
    const Pack tail = decay(min(x, -x));
    const Pack large = Pack(1.0) / (tail + 1.0);
    const Pack small = tail * large;
    value = if_less(x, 0.0, small, large);
    slope = small * large;
    softplus = max(x, 0.0) + log1p(tail, large);
  }

  Pack value, slope, softplus;
};

// Rows are padded to a multiple of this, so that no loop needs a scalar tail.
inline Index padded(Index rows) { return (rows + Pack::kSize - 1) / Pack::kSize * Pack::kSize; }

}  // namespace bregman
