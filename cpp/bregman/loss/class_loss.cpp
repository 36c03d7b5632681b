#include "bregman/loss/class_loss.hpp"

#include "bregman/loss/circulation.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// One row waits for the last, so the sigmoid skips the logarithm that Link::at would take.
std::pair<double, double> value_and_slope(const Link& link, double z) {
  if (!link.is_sigmoid()) {
    const Link::Terms terms = link.at(z);
    return {terms.value.first(), terms.slope.first()};
  }
  const double tail = std::exp(-std::min(std::abs(z), kLargestExponent)), large = 1 / (1 + tail);
  return {z < 0 ? tail * large : large, tail * large * large};
}

}  // namespace

Eigen::RowVectorXd ClassLoss::first_intercept() const {
  if (!link_.is_sigmoid()) return Eigen::RowVectorXd::Zero(width());
  const Eigen::RowVectorXd logs = sample_.class_total.array().log().transpose();
  if (width() == 1) return Eigen::RowVectorXd::Constant(1, logs[1] - logs[0]);
  return logs.array() - logs.mean();
}

// Summed by class, masses are flows, and the dual's columns sum to zero exactly when each class
// gives what it gets. So it is enough to turn some flows down.
double ClassLoss::make_dual_feasible(Matrix& dual) const {
  const Index classes = sample_.classes();
  Matrix flow = Matrix::Zero(classes, classes);
  for (Index label = 0; label < classes; ++label) {
    clip_masses(label, dual);
    for (Index c = 0; c < classes; ++c) {
      if (c != label) flow(label, c) = masses(dual, label, c).sum();
    }
  }
  const Matrix kept = shares_that_balance(flow);
  double value = 0;
  for (Index label = 0; label < classes; ++label) value -= settle_masses(label, kept, dual);
  const double cancelled = link_magnitude() * flow.sum();
  return value - kBoundSlack * std::abs(value) - rounding_share(sample_.size()) * cancelled;
}

// Turns one class's masses down, writes its rows' dual variables, and returns their conjugates.
double ClassLoss::settle_masses(Index label, const Matrix& kept, Matrix& dual) const {
  auto own = masses(dual, label, label);
  if (width() > 1) own.setZero();
  for (Index c = 0; c < sample_.classes(); ++c) {
    if (c == label) continue;
    if (kept(label, c) < 1) masses(dual, label, c) *= kept(label, c);
    if (width() > 1) own += masses(dual, label, c);
  }
  const double total = conjugates(label, dual);
  if (width() > 1 || label == 1) own = -own;
  return total;
}

double ClassLoss::link_conjugates(const Link& link, Index label, const double* mass) const {
  double total = 0;
  link.specialise([&](const auto& inlined) {
    total = sum_over_shares(label, mass, [&](Pack share) { return inlined.conjugate(share); });
  });
  return total;
}

// The mass is total * u(z) at the root of z + pull * u(z) = target, which Newton steps find within
// a shrinking bracket.
double ClassLoss::best_mass(const Link& link, double stiffness, double mass, double total,
                            double difference) {
  constexpr int kMostSteps = 60;  // as many halvings exhaust a double
  // A step this short is finished along the tangent. Its error vanishes as the updates settle.
  constexpr double kShortStep = 0.01;
  const double pull = stiffness * total, target = difference + stiffness * mass;
  double low = target - pull, high = target, z = std::clamp(difference, low, high);
  double share = 0, last_move = kInfinity;
  for (int step = 0; step < kMostSteps; ++step) {
    const auto [value, slope] = value_and_slope(link, z);
    share = value;
    const double excess = z + pull * share - target;
    const double move = -excess / (1 + pull * slope);
    if (std::abs(move) <= kShortStep && (slope > 0 || excess == 0 || step > 0)) {
      return total * std::clamp(share + slope * move, 0.0, 1.0);
    }
    (excess > 0 ? high : low) = z;
    double next = z + move;
    if (next < low || next > high || 2 * std::abs(next - z) > last_move) next = (low + high) / 2;
    last_move = std::abs(next - z);
    z = next;
  }
  return total * share;
}

}  // namespace bregman
