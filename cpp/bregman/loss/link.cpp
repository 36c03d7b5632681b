#include "bregman/loss/link.hpp"

namespace bregman {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

Link::Link(CurveView curve, Scale scale)
    : curve_{{curve.x.begin(), curve.x.end()}, {curve.y.begin(), curve.y.end()}}, scale_(scale) {
  const auto& [x, y] = curve_;
  require(x.size() >= 2 && x.size() == y.size(), "A link needs two knots, each with a value.");
  const bool log_odds = scale == Scale::kLogOdds;
  double potential = 0;  // U at the current knot
  for (std::size_t k = 0; k + 1 < x.size(); ++k) {
    const double width = x[k + 1] - x[k], slope = (y[k + 1] - y[k]) / width;
    require(width > 0 && std::isfinite(slope) && (log_odds ? slope > 0 : slope >= 0),
            "A link's knots and values must be finite and rising.");
    if (k == 0) potential = log_odds ? softplus(y[0]) / slope : x[0] * y[0];
    const double constant = log_odds ? potential - softplus(y[k]) / slope : potential;
    pieces_.push_back({x[k], y[k], slope, constant});
    probabilities_.push_back(log_odds ? 1 / (1 + std::exp(-y[k])) : y[k]);
    potential = constant + (log_odds ? softplus(y[k + 1]) / slope : width * (y[k] + y[k + 1]) / 2);
    magnitude_ = std::max(magnitude_, std::abs(constant) + std::abs(x[k]) +
                                          (log_odds ? std::abs(y[k]) / slope : width));
  }
  is_sigmoid_ = log_odds && x == y;
  if (is_sigmoid_) magnitude_ = 0;
}

Link Link::sigmoid() {
  static constexpr double kEnds[] = {-1, 1};
  return Link({kEnds, kEnds}, Scale::kLogOdds);
}

Link Link::mirrored() const {
  Curve mirror;
  for (Index k = length(curve_.x) - 1; k >= 0; --k) {
    mirror.add(-curve_.x[k], (scale_ == Scale::kLogOdds ? 0 : 1) - curve_.y[k]);
  }
  return Link(mirror.view(), scale_);
}

Link::Pieces Link::find(Values boundaries, Pack keys) const {
  double key[Pack::kSize], start[Pack::kSize], level[Pack::kSize], slope[Pack::kSize],
      constant[Pack::kSize];
  keys.store(key);
  for (Index i = 0; i < Pack::kSize; ++i) {
    const Piece& piece = pieces_[last_at_most(boundaries, key[i])];
    start[i] = piece.start;
    level[i] = piece.level;
    slope[i] = piece.slope;
    constant[i] = piece.constant;
  }
  return {Pack::load(start), Pack::load(level), Pack::load(slope), Pack::load(constant)};
}

Link::Terms Link::at(Pack z) const {
  if (is_sigmoid_) return Logistic::at(z);
  const auto [start, level, slope, constant] = find({curve_.x.data(), pieces_.size()}, z);
  if (scale_ == Scale::kLogOdds) {
    const Sigmoid sigmoid(fused(slope, z - start, level));
    return {constant + sigmoid.softplus / slope, sigmoid.value, slope * sigmoid.slope};
  }
  const Pack inside = clamp(z, curve_.x.front(), curve_.x.back()), beyond = z - inside;
  const Pack value = fused(slope, inside - start, level);
  return {constant + (inside - start) * (level + value) * 0.5 + beyond * value, value,
          if_less(0.0, beyond * beyond, 0.0, slope)};
}

Pack Link::conjugate(Pack p) const {
  if (is_sigmoid_) return Logistic::conjugate(p);
  const auto [start, level, slope, constant] = find(probabilities_, p);
  if (scale_ == Scale::kLogOdds) {
    return (Logistic::conjugate(p) - p * level) / slope + p * start - constant;
  }
  // A level piece is found only when p equals its level.
  return p * start - constant +
         (p - level) * (p - level) * if_less(0.0, slope, Pack(0.5) / slope, 0.0);
}

}  // namespace bregman
