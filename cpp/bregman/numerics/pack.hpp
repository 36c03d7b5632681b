// One vector register, so that a fused loop is written once for every instruction set. Eigen has no
// public name for one, and its fixed arrays are copied in halves, which made such loops four times
// slower. So its internal packets are wrapped here.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "bregman/base/types.hpp"

namespace bregman {

template <class Scalar>
struct Register {
  using Native = typename Eigen::internal::packet_traits<Scalar>::type;
  using Bits = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;
  static constexpr Index kSize = Eigen::internal::packet_traits<Scalar>::size;
  static constexpr int kFractionBits = std::numeric_limits<Scalar>::digits - 1;

  Register() = default;
  Register(Scalar scalar) : value(Eigen::internal::pset1<Native>(scalar)) {}
  Register(Native native) : value(native) {}

  static Register load(const Scalar* from) { return Eigen::internal::ploadu<Native>(from); }
  void store(Scalar* to) const { Eigen::internal::pstoreu(to, value); }
  Scalar* data() { return reinterpret_cast<Scalar*>(&value); }
  const Scalar* data() const { return reinterpret_cast<const Scalar*>(&value); }
  Scalar first() const { return Eigen::internal::pfirst(value); }
  Scalar sum() const { return Eigen::internal::predux(value); }
  Scalar least() const { return Eigen::internal::predux_min(value); }
  Scalar greatest() const { return Eigen::internal::predux_max(value); }

  friend Register operator+(Register a, Register b) {
    return Eigen::internal::padd(a.value, b.value);
  }
  friend Register operator-(Register a, Register b) {
    return Eigen::internal::psub(a.value, b.value);
  }
  friend Register operator*(Register a, Register b) {
    return Eigen::internal::pmul(a.value, b.value);
  }
  friend Register operator/(Register a, Register b) {
    return Eigen::internal::pdiv(a.value, b.value);
  }
  Register operator-() const { return Eigen::internal::pnegate(value); }
  Register& operator+=(Register other) { return *this = *this + other; }
  Register& operator-=(Register other) { return *this = *this - other; }

  friend Register max(Register a, Register b) { return Eigen::internal::pmax(a.value, b.value); }
  friend Register min(Register a, Register b) { return Eigen::internal::pmin(a.value, b.value); }
  friend Register clamp(Register x, Register low, Register high) { return min(max(x, low), high); }
  friend Register abs(Register x) { return Eigen::internal::pabs(x.value); }
  friend Register negative_abs(Register x) {
    return Eigen::internal::por(x.value, Register(-Scalar(0)).value);
  }
  friend Register square(Register x) { return x * x; }
  friend Register sqrt(Register x) { return Eigen::internal::psqrt(x.value); }

  // a * b + c.
  friend Register fused(Register a, Register b, Register c) {
    return Eigen::internal::pmadd(a.value, b.value, c.value);
  }

  // a < b ? yes : no, in each lane.
  friend Register if_less(Register a, Register b, Register yes, Register no) {
#if defined(EIGEN_VECTORIZE_AVX512)
    // Eigen would expand the mask to a vector and compare that again.
    if constexpr (sizeof(Scalar) == 8) {
      return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a.value, b.value, _CMP_LT_OQ), no.value,
                                  yes.value);
    } else {
      return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a.value, b.value, _CMP_LT_OQ), no.value,
                                  yes.value);
    }
#else
    return Eigen::internal::pselect(Eigen::internal::pcmp_lt(a.value, b.value), yes.value,
                                    no.value);
#endif
  }

  Native value;
};

using Pack = Register<double>;
using Lanes = Register<float>;  // for bounds whose margins allow for single precision
inline constexpr Index kLanes = Lanes::kSize;

inline int count_negative(Pack x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return std::popcount(unsigned{_mm512_cmp_pd_mask(x.value, _mm512_setzero_pd(), _CMP_LT_OQ)});
#elif defined(EIGEN_VECTORIZE_AVX)
  return std::popcount(
      unsigned(_mm256_movemask_pd(_mm256_cmp_pd(x.value, Pack(0.0).value, _CMP_LT_OQ))));
#else
  return static_cast<int>(if_less(x, 0.0, 1.0, 0.0).sum());
#endif
}

// c[0] + c[1] x + c[2] x^2 + ..., as two interleaved sums that can be worked on at once.
template <class Scalar, std::size_t N>
EIGEN_ALWAYS_INLINE Register<Scalar> polynomial(Register<Scalar> x, const Scalar (&c)[N]) {
  static_assert(N % 2 == 0);
  const Register<Scalar> squared = square(x);
  Register<Scalar> even = c[N - 2], odd = c[N - 1];
  for (std::size_t i = N - 2; i > 0; i -= 2) {
    even = fused(even, squared, c[i - 2]);
    odd = fused(odd, squared, c[i - 1]);
  }
  return fused(odd, x, even);
}

// Applies an integer function to the bits of each lane. The compiler vectorises the loop.
template <class Scalar, class Function>
EIGEN_ALWAYS_INLINE Register<Scalar> map_bits(Register<Scalar> x, Function function) {
  typename Register<Scalar>::Bits bits[Register<Scalar>::kSize];
  std::memcpy(bits, &x.value, sizeof bits);
  for (auto& lane : bits) lane = function(lane);
  std::memcpy(&x.value, bits, sizeof bits);
  return x;
}

// Adding this rounds to an integer n, and leaves it in the lowest bits with an exponent's bias.
template <class Scalar>
inline constexpr Scalar kToExponent = Scalar(3ull << (Register<Scalar>::kFractionBits - 1)) +
                                      Scalar(std::numeric_limits<Scalar>::max_exponent - 1);

// 2^n, from n + kToExponent.
template <class Scalar>
EIGEN_ALWAYS_INLINE Register<Scalar> power_of_two(Register<Scalar> rounded) {
  return map_bits(rounded, [](auto bits) { return bits << Register<Scalar>::kFractionBits; });
}

// Losses are mostly exponentials and logarithms. Eigen's spend half of their time on overflow and
// on subnormal numbers, which a floor on the argument rules out here. With AVX2, exp measured
// 0.9 ns a value against Eigen's 1.8 and the standard library's 5.9, and log 1.0 against 2.3
// and 5.1.

// 1 / k!, the coefficients of exp, for `N` values of k from `First` on.
template <std::size_t First, std::size_t N>
struct ExpSeries {
  constexpr ExpSeries() {
    double factorial = 1;
    for (std::size_t k = 0; k < First + N; ++k) {
      if (k >= First) terms[k - First] = 1 / factorial;
      factorial *= double(k + 1);
    }
  }
  double terms[N] = {};
};

// exp(x) = power * exp(rest), where the power is of two and |rest| <= log(2) / 2.
struct ExpParts {
  EIGEN_ALWAYS_INLINE explicit ExpParts(Pack x) {
    constexpr double kLog2High = 0x1.62e42fee00000p-1, kLog2Low = 0x1.a39ef35793c76p-33;
    constexpr double kRound = kToExponent<double>;
    const Pack rounded = fused(x, std::numbers::log2e, kRound), twos = rounded - kRound;
    rest = fused(twos, -kLog2Low, fused(twos, -kLog2High, x));
    power = power_of_two(rounded);
  }

  Pack power, rest;
};

// Within this limit, a product of three exponentials is neither a slow subnormal nor infinite.
inline constexpr double kLargestExponent = 230;

// exp(x) for x <= 0.
EIGEN_ALWAYS_INLINE Pack decay(Pack x, double floor = -kLargestExponent) {
  constexpr ExpSeries<0, 14> kSeries;
  const ExpParts parts(max(x, floor));
  return polynomial(parts.rest, kSeries.terms) * parts.power;
}

// exp(x), exp(x) - 1 and exp(x) - 1 - x, each accurate near zero.
struct Exponential {
  EIGEN_ALWAYS_INLINE explicit Exponential(Pack x) {
    constexpr ExpSeries<2, 12> kSeries;
    x = min(x, kLargestExponent);
    const ExpParts parts(max(x, -kLargestExponent));
    const Pack curved = parts.rest * parts.rest * polynomial(parts.rest, kSeries.terms);
    const Pack line = fused(parts.power, parts.rest, parts.power - 1.0);
    value = fused(parts.power, parts.rest + curved, parts.power);
    less_one = fused(parts.power, curved, line);
    above_tangent = fused(parts.power, curved, line - x);
  }

  Pack value, less_one, above_tangent;
};

// The coefficients of 2 atanh(r) / r in r^2.
template <class Scalar, std::size_t N>
struct LogSeries {
  constexpr LogSeries() {
    for (std::size_t k = 0; k < N; ++k) terms[k] = 2 / Scalar(2 * k + 1);
  }
  Scalar terms[N] = {};
};

// log(m) = 2 atanh((m - 1) / (m + 1)), for a mantissa m within a factor sqrt(2) of 1. x is finite.
template <class Scalar>
EIGEN_ALWAYS_INLINE Register<Scalar> log(Register<Scalar> x) {
  using Bits = typename Register<Scalar>::Bits;
  constexpr LogSeries<Scalar, sizeof(Scalar) == 8 ? 10 : 4> kSeries;  // to about one rounding
  static constexpr int kShift = Register<Scalar>::kFractionBits;
  static constexpr Bits kOne = std::bit_cast<Bits>(Scalar(1));
  static constexpr Bits kLeast = std::bit_cast<Bits>(std::numbers::sqrt2_v<Scalar> / 2);
  static constexpr Bits kFraction = (Bits{1} << kShift) - 1;
  static constexpr Bits kInteger = std::bit_cast<Bits>(Scalar(kFraction + 1));
  constexpr auto kIntegerAndBias = Scalar(kFraction + 1 + (kOne >> kShift));
  x = max(x, std::numeric_limits<Scalar>::min());
  x = map_bits(x, [](Bits bits) { return bits + (kOne - kLeast); });
  const auto twos =
      map_bits(x, [](Bits bits) { return bits >> kShift | kInteger; }) - kIntegerAndBias;
  const auto mantissa = map_bits(x, [](Bits bits) { return (bits & kFraction) + kLeast; });
  const auto ratio = (mantissa - Scalar(1)) / (mantissa + Scalar(1));
  return fused(twos, std::numbers::ln2_v<Scalar>, ratio * polynomial(square(ratio), kSeries.terms));
}

// log(1 + x) without losing a tiny x, given 1 / (1 + x). Eigen's own log1p is not vectorised.
EIGEN_ALWAYS_INLINE Pack log1p(Pack x, Pack reciprocal) {
  const Pack sum = x + 1.0;
  return fused(x - (sum - 1.0), reciprocal, log(sum));
}

// (1 - x) log(1 - x) for x in [0, 1], accurate for a tiny x.
EIGEN_ALWAYS_INLINE Pack complement_entropy(Pack x) {
  const Pack rest = Pack(1.0) - x;
  return fused(rest, log(rest), (Pack(1.0) - rest) - x);
}

// The logistic function at x, with its derivative and its integral.
struct Sigmoid {
  EIGEN_ALWAYS_INLINE explicit Sigmoid(Pack x) {
    const Pack tail = decay(negative_abs(x));
    const Pack large = Pack(1.0) / (tail + 1.0);
    const Pack small = tail * large;
    value = if_less(x, 0.0, small, large);
    slope = small * large;
    softplus = max(x, 0.0) + log1p(tail, large);
  }

  Pack value, slope, softplus;
};

// out[i] = function(in[i]), a pack at a time. A last, partial pack repeats its first value.
template <class Function>
void map_packs(Values in, double* out, Function function) {
  Index i = 0;
  for (; i + Pack::kSize <= length(in); i += Pack::kSize)
    function(Pack::load(&in[i])).store(out + i);
  if (i == length(in)) return;
  double lanes[Pack::kSize];
  Pack(in[i]).store(lanes);
  std::copy(in.begin() + i, in.end(), lanes);
  function(Pack::load(lanes)).store(lanes);
  std::copy_n(lanes, length(in) - i, out + i);
}

// Rows are padded to a multiple of this, so that no loop needs a scalar tail.
inline Index padded(Index rows) { return (rows + Pack::kSize - 1) / Pack::kSize * Pack::kSize; }

}  // namespace bregman
