#include "bregman/loss/loss.hpp"

namespace bregman {

std::unique_ptr<Loss> Loss::make(const Sample& sample, const LossChoice& choice) {
  if (choice.family != LossChoice::kClasses) {
    constexpr double kLargestAmount = 1e100;  // weighted squares must not overflow
    require(sample.target.size() > 0, "A regressor needs a numeric target.");
    require((sample.target.array().abs() <= kLargestAmount).all(),
            "Input y contains NaN, infinity or a value too large (beyond 1e100).");
    return choice.family == LossChoice::kSquared ? make_squared_loss(sample)
                                                 : make_poisson_loss(sample);
  }
  require(sample.classes() > 1, "A classifier needs labels.");
  const std::optional<Link>& link = choice.link;
  if (sample.classes() == 2) return make_matching_loss(sample, link ? *link : Link::sigmoid());
  return link ? make_one_vs_each_loss(sample, *link) : make_softmax_loss(sample);
}

Vector Loss::repeats() const {
  return (sample_.weight.array() > 0).select(sample_.weight.cwiseMax(1.0), 0.0);
}

void Loss::curvature(const LossState& state, Index, Index, Eigen::Ref<Vector> out) const {
  out = state.slope;
}

void Loss::own_curvature(const LossState& state, Matrix& diagonal) const { diagonal = state.slope; }

// One class's weights are redundant, so each score is stiffer than it would be alone.
void Loss::stiffness(const LossState& state, Matrix& diagonal) const {
  own_curvature(state, diagonal);
  diagonal *= double(width()) / double(free_width());
}

void Loss::extrapolate(const LossState& state, Matrix& change) const {
  change = state.gradient + state.slope.cwiseProduct(change);
}

}  // namespace bregman
