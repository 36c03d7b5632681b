#pragma once

#include "bregman/isotonic/curve.hpp"
#include "bregman/numerics/pack.hpp"

namespace bregman {

// A non-decreasing map u from a score to a probability, with its integral U and the conjugate U*.
// U is fixed by U*(u(-infinity)) = 0, so for a link that starts at 0 it is the loss of a label 0.
class Link {
 public:
  enum class Scale {
    kProbability,  // u is the curve, level beyond its ends
    kLogOdds,      // u is the sigmoid of the curve, whose end pieces continue
  };
  struct Terms {
    Pack potential, value, slope;  // U, u and u'
  };

  Link(CurveView curve, Scale scale);
  static Link sigmoid();

  // The link of the opposite label, 1 - u(-z).
  Link mirrored() const;

  Terms at(Pack z) const;

  // U*(p) for p within the range of u.
  Pack conjugate(Pack p) const;

  // Calls loop(link) with this link, or with an inlined stand-in if it is the sigmoid. A call
  // inside a vector loop would spill every register, even if it were never made.
  template <class Loop>
  void specialise(Loop&& loop) const {
    is_sigmoid_ ? loop(Logistic()) : loop(*this);
  }

  bool is_sigmoid() const { return is_sigmoid_; }
  // The size of the constants that are added up in U*, which bounds its rounding error.
  double magnitude() const { return magnitude_; }

 private:
  // From `start` on, the curve is level + slope * (z - start), and U is `constant` plus its
  // integral (kProbability) or plus softplus(curve) / slope (kLogOdds).
  struct Piece {
    double start, level, slope, constant;
  };
  struct Pieces {
    Pack start, level, slope, constant;
  };

  struct Logistic {
    EIGEN_ALWAYS_INLINE static Terms at(Pack z) {
      const Sigmoid sigmoid(z);
      return {sigmoid.softplus, sigmoid.value, sigmoid.slope};
    }
    EIGEN_ALWAYS_INLINE static Pack conjugate(Pack p) {
      return fused(p, log(p), complement_entropy(p));
    }
  };

  Pieces find(Values boundaries, Pack keys) const;

  Curve curve_;
  Scale scale_;
  std::vector<Piece> pieces_;
  std::vector<double> probabilities_;  // u at each knot
  double magnitude_ = 0;
  bool is_sigmoid_;
};

}  // namespace bregman
