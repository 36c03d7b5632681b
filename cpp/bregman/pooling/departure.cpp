#include "bregman/pooling/departure.hpp"

namespace bregman {
namespace {

constexpr Index kMostSteps = 50;           // in one round; the next round carries on
constexpr Index kMostHalvings = 60;        // beyond which a step is below rounding
constexpr double kSufficientShare = 1e-4;  // Armijo's
constexpr double kRounding = 1e-14;        // of the objective
constexpr Index kMostConjugateSteps = 30;
constexpr double kResidualShare = 1e-3;  // of the squared residual, at which those steps stop

double inner(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

}  // namespace

RoundTotals::RoundTotals(const SharedModel& shared) {
  const Index columns = shared.weights.rows(), scores = shared.weights.cols();
  departure.setZero(columns, scores);
  schur.setZero(shared.common, shared.common * scores);
  rare_schur.setZero(columns, scores);
  squares.setZero(columns);
  freedom.setZero(columns);
  information.setZero(columns);
}

void DepartureSolver::assign(const Features& features, const Sample& sample, const Loss& loss,
                             const SharedModel& shared, const Watch& watch) {
  sample_ = &sample;
  loss_ = &loss;
  tolerance_ = shared.tolerance;
  watch_ = watch;
  x_.assign(features, shared.common, sample);
  require(x_.block().cols() > 0 && loss.width() == shared.weights.cols(),
          "A segment lacks the intercept or a class.");
  const IndexSpan seen = columns();
  shared_ = shared.weights(seen, Eigen::all);
  spread_ = shared.spread(seen);
  signs_ = shared.signs(seen);
}

void DepartureSolver::improve(Values start) {
  require(start.empty() || length(start) == shared_.size(), "A departure has the wrong length.");
  departure_.setZero(shared_.rows(), shared_.cols());
  if (!start.empty()) {
    departure_.transpose() = Eigen::Map<const Matrix>(start.data(), shared_.cols(), shared_.rows());
  }
  if (descend()) return;
  // Newton's method lowers an exponent by one in a step, so a start that gives a remote cell a huge
  // rate never recovers. No cell is remote where every weight is zero.
  trial_ = -shared_;
  if (objective_ <= evaluate(trial_, trial_state_)) return;
  departure_.swap(trial_);
  descend();
}

// Returns whether it came within the tolerance.
bool DepartureSolver::descend() {
  objective_ = evaluate(departure_, state_);
  for (Index step = 0; step < kMostSteps; ++step) {
    linearise();
    find_direction();
    const double gain = search_line();
    if (gain == 0) break;
    if (gain <= tolerance_ + kRounding * objective_ && !has_new_bound()) return true;
  }
  return false;
}

// If so, the posterior is out of date, and would mislead the shared weights' step.
bool DepartureSolver::has_new_bound() const {
  for (Index j = 0; j < signs_.size(); ++j) {
    if (is_on_bound(j) && !is_bound(j)) return true;
  }
  return false;
}

// Moves the departure to where the signs hold, and returns the objective there.
double DepartureSolver::evaluate(Matrix& departure, LossState& state) {
  for (Index j = 0; j < signs_.size(); ++j) {
    if (signs_[j] * (shared_(j, 0) + departure(j, 0)) < 0) departure(j, 0) = -shared_(j, 0);
  }
  weights_ = shared_ + departure;
  x_.multiply(weights_, scores_, watch_);
  scores_.array() -= loss_->origin();
  loss_->evaluate(scores_, state);
  return state.value + (departure.array().colwise() / spread_.array()).square().sum() / 2;
}

void DepartureSolver::linearise() {
  x_.correlate(state_.gradient, gradient_, watch_);
  gradient_.array() += departure_.array().colwise() / spread_.array().square();
  free_spread_ = spread_;
  for (Index j = 0; j < signs_.size(); ++j) {
    if (is_on_bound(j) && signs_[j] * gradient_(j, 0) > 0) free_spread_[j] = 0;
  }
  gradient_.array().colwise() *= free_spread_.array();
  loss_->own_curvature(state_, curvature_);
  posterior_.update(x_, curvature_, free_spread_, watch_);
}

// The Newton step is minus this direction.
void DepartureSolver::find_direction() {
  if (posterior_.is_exact()) {
    posterior_.multiply(gradient_, direction_);
  } else {
    refine_direction();
  }
}

// Conjugate gradients, preconditioned by the posterior.
void DepartureSolver::refine_direction() {
  direction_.setZero(gradient_.rows(), gradient_.cols());
  residual_ = gradient_;
  posterior_.multiply(residual_, search_);
  double size = inner(residual_, search_);
  const double enough = kResidualShare * size;
  for (Index step = 0; step < kMostConjugateSteps && size > enough; ++step) {
    apply_hessian(search_, product_);
    const double bend = inner(search_, product_);
    if (!(bend > 0)) break;  // rounding alone is left
    direction_ += size / bend * search_;
    residual_ -= size / bend * product_;
    posterior_.multiply(residual_, preconditioned_);
    const double next_size = inner(residual_, preconditioned_);
    search_ = preconditioned_ + next_size / size * search_;
    size = next_size;
  }
}

void DepartureSolver::apply_hessian(const Matrix& v, Matrix& out) {
  weights_ = free_spread_.asDiagonal() * v;
  x_.multiply(weights_, scores_, watch_);
  loss_->extrapolate(state_, scores_);
  scores_ -= state_.gradient;
  x_.correlate(scores_, out, watch_);
  out = free_spread_.asDiagonal() * out + v;
}

// Returns the gain that the whole step promised, or zero if no part of it gains.
double DepartureSolver::search_line() {
  const double promised = inner(gradient_, direction_) / 2;
  const double rounding = kRounding * std::abs(objective_);
  double share = 1;
  for (Index halving = 0; halving < kMostHalvings; ++halving, share /= 2) {
    trial_ = departure_ - share * (free_spread_.asDiagonal() * direction_);
    const double reached = evaluate(trial_, trial_state_);
    if (reached <= objective_ - kSufficientShare * share * promised + rounding) {
      departure_.swap(trial_);
      std::swap(state_, trial_state_);
      objective_ = reached;
      return promised;
    }
  }
  return 0;
}

void DepartureSolver::add_to(RoundTotals& totals, const Weights& counts) const {
  for (Index c = 0; c < shared_.cols(); ++c) {
    add_block(c, totals);
    for (Index j = x_.block().cols(); j < shared_.rows(); ++j) {
      const double freedom = 1 - posterior_.rare(j, c);
      totals.rare_schur(columns()[j], c) += is_bound(j) ? 1 : freedom;
      add_column(j, c, freedom, freedom * freedom, totals);
    }
  }
  add_noise(totals, counts);
}

// A number gives Pearson's statistic, in which every observation counts alike. For classes, one
// surprising row would swamp that, so they give the ratio of two plain sums.
void DepartureSolver::add_noise(RoundTotals& totals, const Weights& counts) const {
  const bool has_classes = sample_->classes() > 1;
  for (Index i = 0; i < sample_->size(); ++i) {
    if (sample_->rows[i] == Sample::kPadding) continue;
    const double count = counts[sample_->rows[i]], curvature = curvature_.row(i).sum();
    totals.noise +=
        state_.gradient.row(i).squaredNorm() / (has_classes ? count : curvature + kTiny);
    totals.expected_noise += has_classes ? curvature : count;
  }
}

void DepartureSolver::add_block(Index score, RoundTotals& totals) const {
  const Matrix& covariance = posterior_.block(score);
  const Indices& seen = columns();
  for (Index j = 0; j < covariance.cols(); ++j) {
    double* schur = &totals.schur(0, score * totals.schur.rows() + seen[j]);
    double information = 0;
    for (Index i = 0; i < covariance.rows(); ++i) {
      const double entry = (i == j) - covariance(i, j);
      schur[seen[i]] += entry;
      information += entry * entry;
    }
    // A weight that a sign holds at zero pulls on the shared one with the prior's whole force.
    if (is_bound(j)) schur[seen[j]] += 1;
    add_column(j, score, 1 - covariance(j, j), information, totals);
  }
}

void DepartureSolver::add_column(Index j, Index score, double freedom, double information,
                                 RoundTotals& totals) const {
  const Index column = columns()[j];
  const double departure = departure_(j, score) / spread_[j];
  totals.departure(column, score) += departure;
  if (is_bound(j)) return;
  totals.squares[column] += departure * departure;
  totals.freedom[column] += freedom;
  totals.information[column] += information;
}

}  // namespace bregman
