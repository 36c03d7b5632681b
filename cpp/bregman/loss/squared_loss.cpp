#include "bregman/loss/loss.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// (y - z)^2 / 2, with y and z measured from the mean of y. Its conjugate is a y + a^2 / 2.
class SquaredLoss final : public Loss {
 public:
  explicit SquaredLoss(const Sample& sample) : Loss(sample), mean_(sample.target_mean()) {
    centred_ = sample.target.array() - mean_;
  }

  bool is_quadratic() const override { return true; }
  double origin() const override { return mean_; }
  double typical_curvature() const override { return sample_.total; }

  // What the rounding of the mean left over.
  Eigen::RowVectorXd first_intercept() const override {
    return Eigen::RowVectorXd::Constant(1, sample_.weight.dot(centred_) / sample_.total);
  }

  void evaluate(const Matrix& scores, LossState& state) const override {
    state.gradient.resize(scores.rows(), 1);
    const double *score = scores.data(), *target = centred_.data(), *weight = sample_.weight.data();
    double* gradient = state.gradient.data();
    Pack total = 0.0;
    for (Index i = 0, end = scores.rows(); i < end; i += Pack::kSize) {
      const Pack residual = Pack::load(score + i) - Pack::load(target + i);
      const Pack weighted = Pack::load(weight + i) * residual;
      weighted.store(gradient + i);
      total = fused(weighted, residual, total);
    }
    state.value = total.sum() / 2;
  }

  void curvature(const LossState&, Index, Index, Eigen::Ref<Vector> out) const override {
    out = sample_.weight;
  }

  void own_curvature(const LossState&, Matrix& diagonal) const override {
    diagonal = sample_.weight;
  }

  void extrapolate(const LossState& state, Matrix& change) const override {
    change = state.gradient + sample_.weight.cwiseProduct(change);
  }

  double make_dual_feasible(Matrix& dual) const override {
    auto a = dual.col(0).array();
    a -= a.sum() / sample_.total * sample_.weight.array();
    const double squares = (a * sample_.inverse_weight.array() * a).sum() / 2;
    const double value = -(a * centred_.array()).sum() - squares;
    const double cancelled = (a * centred_.array()).abs().sum() + squares;
    return value - kBoundSlack * std::abs(value) - rounding_share(sample_.size()) * cancelled;
  }

  void ascend(Index row, double stiffness, double* scores, double* dual) const override {
    const double weight = sample_.weight[row];
    *dual += (weight * (*scores - centred_[row]) - *dual) / (1 + weight * stiffness);
  }

 private:
  double mean_;
  Vector centred_;
};

}  // namespace

std::unique_ptr<Loss> make_squared_loss(const Sample& sample) {
  return std::make_unique<SquaredLoss>(sample);
}

}  // namespace bregman
