#include "bregman/loss/loss.hpp"

namespace bregman {
namespace {

// U(z) - y z + U*(y). For y = 1 that is the mirrored link's U at -z, which avoids a cancellation.
class MatchingLoss final : public Loss {
 public:
  MatchingLoss(const Sample& sample, const Link& link)
      : Loss(sample), links_{link, link.is_sigmoid() ? link : link.mirrored()} {}

  void evaluate(const Matrix& scores, LossState& state) const override {
    state.gradient.resize(scores.rows(), 1);
    state.slope.resize(scores.rows(), 1);
    const double *score = scores.data(), *weights = sample_.weight.data();
    double *gradient = state.gradient.data(), *slope = state.slope.data();
    state.value = 0;
    for (Index label = 0; label < 2; ++label) {
      links_[label].specialise([=, this, &state](const auto& link) {
        const Pack sign = label == 1 ? -1.0 : 1.0;
        Pack total = 0.0;
        const Index end = sample_.class_start[label + 1];
        for (Index i = sample_.class_start[label]; i < end; i += Pack::kSize) {
          const Pack weight = Pack::load(weights + i);
          const Link::Terms terms = link.at(sign * Pack::load(score + i));
          total = fused(weight, terms.potential, total);
          (sign * weight * terms.value).store(gradient + i);
          (weight * terms.slope).store(slope + i);
        }
        state.value += total.sum();
      });
    }
  }

  void curvature(const LossState& state, Matrix& pairs) const override { pairs = state.slope; }

  void own_curvature(const LossState& state, Matrix& diagonal) const override {
    diagonal = state.slope;
  }

  void extrapolate(const LossState& state, Matrix& change) const override {
    change = state.gradient + state.slope.cwiseProduct(change);
  }

  const Link& pair_link(Index label) const override { return links_[label]; }
  bool is_softmax() const override { return false; }

 private:
  Link links_[2];
};

}  // namespace

std::unique_ptr<Loss> make_matching_loss(const Sample& sample, const Link& link) {
  return std::make_unique<MatchingLoss>(sample, link);
}

}  // namespace bregman
