#include "bregman/loss/class_loss.hpp"

namespace bregman {
namespace {

// U(z) - y z + U*(y). For y = 1 that is the mirrored link's U at -z, which avoids a cancellation.
class MatchingLoss final : public ClassLoss {
 public:
  MatchingLoss(const Sample& sample, const Link& link)
      : ClassLoss(sample, link), mirror_(link.is_sigmoid() ? link : link.mirrored()) {}

  void evaluate(const Matrix& scores, LossState& state) const override {
    state.gradient.resize(scores.rows(), 1);
    state.slope.resize(scores.rows(), 1);
    const double *score = scores.data(), *weights = sample_.weight.data();
    double *gradient = state.gradient.data(), *slope = state.slope.data();
    state.value = 0;
    for (Index label = 0; label < 2; ++label) {
      link_of(label).specialise([=, this, &state](const auto& link) {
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

  void ascend(Index row, double stiffness, double* scores, double* dual) const override {
    const Index label = row >= sample_.class_start[1];
    const double sign = label == 1 ? -1 : 1, weight = sample_.weight[row];
    *dual = sign * best_mass(link_of(label), stiffness, sign * *dual, weight, sign * *scores);
  }

 private:
  const Link& link_of(Index label) const { return label == 1 ? mirror_ : link_; }

  void clip_masses(Index label, Matrix& dual) const override {
    auto mass = masses(dual, label, 1 - label);
    mass = (mass * (label == 1 ? -1 : 1)).max(0.0).min(weights(label));
  }

  double conjugates(Index label, Matrix& dual) const override {
    return link_conjugates(link_of(label), label, masses(dual, label, 1 - label).data());
  }

  double link_magnitude() const override {
    return std::max(link_.magnitude(), mirror_.magnitude());
  }

  Link mirror_;
};

}  // namespace

std::unique_ptr<Loss> make_matching_loss(const Sample& sample, const Link& link) {
  return std::make_unique<MatchingLoss>(sample, link);
}

}  // namespace bregman
