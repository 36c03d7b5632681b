#include "bregman/loss/loss.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// y log(y / m) - y + m for m = exp(z), with z measured from the log of the mean of y. Large counts
// would cancel in that form, so each row works with m / base, where its base is y, or the mean if
// y is zero. The conjugate at a = m - y is m log(m / base) - a + a log(base / mean).
class PoissonLoss final : public Loss {
 public:
  explicit PoissonLoss(const Sample& sample)
      : Loss(sample), mean_(sample.target_mean()), has_events_(mean_ > kLeastMean) {
    require(sample.target.minCoeff() >= 0,
            "Input y contains a negative value, but the Poisson loss needs counts or rates.");
    if (!has_events_) mean_ = 1;
    base_ = (sample.target.array() > 0).select(sample.target, mean_);
    log_base_ = base_ / mean_;
    map_packs(Values(log_base_.data(), base_.size()), log_base_.data(),
              [](Pack x) { return log(x); });
  }

  double origin() const override { return std::log(mean_); }
  Vector repeats() const override { return (sample_.weight.array() > 0).cast<double>(); }
  double typical_curvature() const override { return sample_.total * mean_; }
  Eigen::RowVectorXd first_intercept() const override {
    require(has_events_, "Input y is zero in every row, so the Poisson loss has no rate to fit.");
    return Eigen::RowVectorXd::Zero(1);
  }

  void evaluate(const Matrix& scores, LossState& state) const override {
    state.gradient.resize(scores.rows(), 1);
    state.slope.resize(scores.rows(), 1);
    const double *score = scores.data(), *weight = sample_.weight.data();
    const double *target = sample_.target.data(), *base = base_.data(), *logs = log_base_.data();
    double *gradient = state.gradient.data(), *slope = state.slope.data();
    Pack total = 0.0;
    for (Index i = 0, end = scores.rows(); i < end; i += Pack::kSize) {
      const Pack y = Pack::load(target + i), size = Pack::load(weight + i) * Pack::load(base + i);
      const Exponential ratio(Pack::load(score + i) - Pack::load(logs + i));
      total = fused(size, if_less(0.0, y, ratio.above_tangent, ratio.value), total);
      (size * if_less(0.0, y, ratio.less_one, ratio.value)).store(gradient + i);
      (size * ratio.value).store(slope + i);
    }
    state.value = total.sum();
  }

  // The means that the dual variables stand for are made non-negative, and then scaled together.
  double make_dual_feasible(Matrix& dual) const override {
    const auto counts = sample_.weight.array() * sample_.target.array();
    auto a = dual.col(0).array();
    a = a.max(-counts);
    a -= a.sum() / (a + counts).sum() * (a + counts);

    Pack total = 0.0, cancelled = 0.0;
    for (Index i = 0; i < dual.rows(); i += Pack::kSize) {
      const Pack y = Pack::load(&sample_.target[i]), base = Pack::load(&base_[i]);
      const Pack given = Pack::load(&dual(i, 0)), size = Pack::load(&sample_.weight[i]) * base;
      const Pack rise = given * Pack::load(&sample_.inverse_weight[i]) / base;
      const Pack one = if_less(0.0, y, 1.0, 0.0), ratio = max(one + rise, 0.0);
      const Pack lost_in_adding = rise - (ratio - one);
      const Pack entropy = size * fused(ratio, log(ratio), lost_in_adding);
      const Pack linear = given * (Pack::load(&log_base_[i]) - 1.0);
      total += entropy + linear;
      cancelled += max(entropy, -entropy) + max(linear, -linear) + max(given, -given);
    }
    const double value = -total.sum();
    return value - kBoundSlack * std::abs(value) - rounding_share(sample_.size()) * cancelled.sum();
  }

  // The new score z solves z + pull * exp(z) = target. The left side is convex, so Newton steps
  // from above the root fall to it.
  void ascend(Index row, double stiffness, double* scores, double* dual) const override {
    constexpr int kMostSteps = 60;
    constexpr double kAccuracy = 1e-8;  // the next step would be its square
    const double size = sample_.weight[row] * mean_,
                 count = sample_.weight[row] * sample_.target[row];
    const double pull = stiffness * size, target = *scores + stiffness * (*dual + count);
    const double ceiling = std::min(target, std::max(0.0, std::log(std::max(target / pull, 1.0))));
    double z = std::min(*scores, ceiling);
    for (int step = 0; step < kMostSteps; ++step) {
      const double term = pull * std::exp(z), move = (z + term - target) / (1 + term);
      z = std::min(z - move, ceiling);
      if (std::abs(move) <= kAccuracy) break;
    }
    *dual = size * std::exp(z) - count;
  }

 private:
  static constexpr double kLeastMean = 1e-100;

  double mean_;
  bool has_events_;
  Vector base_, log_base_;
};

}  // namespace

std::unique_ptr<Loss> make_poisson_loss(const Sample& sample) {
  return std::make_unique<PoissonLoss>(sample);
}

}  // namespace bregman
