#pragma once

#include "bregman/base/pack.hpp"
#include "bregman/isotonic/curve.hpp"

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

  Terms at(Pack z) const {
    if (!is_sigmoid_) return piecewise_at(z);
    const Sigmoid sigmoid(z);
    return {sigmoid.softplus, sigmoid.value, sigmoid.slope};
  }

  // U*(p) for p within the range of u.
  Pack conjugate(Pack p) const { return is_sigmoid_ ? negative_entropy(p) : piecewise_conjugate(p); }

  double steepest() const { return steepest_; }
  bool is_sigmoid() const { return is_sigmoid_; }
  Scale scale() const { return scale_; }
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

  static Pack negative_entropy(Pack p) { return fused(p, log(p), complement_entropy(p)); }
  Pieces find(Values boundaries, Pack keys) const;
  Terms piecewise_at(Pack z) const;
  Pack piecewise_conjugate(Pack p) const;

  Curve curve_;
  Scale scale_;
  std::vector<Piece> pieces_;
  std::vector<double> probabilities_;  // u at each knot
  double steepest_ = 0, magnitude_ = 0;
  bool is_sigmoid_;
};

}  // namespace bregman
