// One vector register of floats, for bounds whose margins allow for single precision. Eigen's own
// fixed arrays are copied in halves, which made the loops here four times slower.
#pragma once

#include "bregman/numerics/pack.hpp"

namespace bregman {

struct Lanes {
  using Native = Eigen::internal::packet_traits<float>::type;

  Lanes() = default;
  Lanes(float scalar) : value(Eigen::internal::pset1<Native>(scalar)) {}
  Lanes(Native native) : value(native) {}

  static Lanes load(const float* from) { return Eigen::internal::ploadu<Native>(from); }
  void store(float* to) const { Eigen::internal::pstoreu(to, value); }
  float* data() { return reinterpret_cast<float*>(&value); }
  const float* data() const { return reinterpret_cast<const float*>(&value); }
  float sum() const { return Eigen::internal::predux(value); }
  float least() const { return Eigen::internal::predux_min(value); }
  float greatest() const { return Eigen::internal::predux_max(value); }

  friend Lanes operator+(Lanes a, Lanes b) { return Eigen::internal::padd(a.value, b.value); }
  friend Lanes operator-(Lanes a, Lanes b) { return Eigen::internal::psub(a.value, b.value); }
  friend Lanes operator*(Lanes a, Lanes b) { return Eigen::internal::pmul(a.value, b.value); }
  friend Lanes operator/(Lanes a, Lanes b) { return Eigen::internal::pdiv(a.value, b.value); }
  Lanes operator-() const { return Eigen::internal::pnegate(value); }
  Lanes& operator+=(Lanes other) { return *this = *this + other; }
  Lanes& operator-=(Lanes other) { return *this = *this - other; }

  Lanes max(Lanes other) const { return Eigen::internal::pmax(value, other.value); }
  Lanes min(Lanes other) const { return Eigen::internal::pmin(value, other.value); }
  Lanes abs() const { return Eigen::internal::pabs(value); }
  Lanes square() const { return *this * *this; }
  Lanes log() const { return Eigen::internal::plog(value); }
  Lanes lowest_bits_as_exponent() const {
    constexpr int kFractionBits = 23;
    using Integers = Eigen::internal::unpacket_traits<Native>::integer_packet;
    const Integers bits = Eigen::internal::preinterpret<Integers>(value);
    return Eigen::internal::preinterpret<Native>(
        Eigen::internal::plogical_shift_left<kFractionBits>(bits));
  }

  Native value;
};

inline constexpr Index kLanes = Eigen::internal::packet_traits<float>::size;

// The most that one operation in single precision can be off, as a share of its result.
inline constexpr double kSingleRounding = 0x1p-24;

}  // namespace bregman
