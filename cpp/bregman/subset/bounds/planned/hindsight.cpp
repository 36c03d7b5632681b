#include "bregman/subset/bounds/planned/hindsight.hpp"

namespace bregman {

Hindsight::Hindsight(std::shared_ptr<const ModelHessian> metric)
    : first_metric_(std::move(metric)),
      offset_(Vector::Zero(first_metric_->matrix.rows())),
      sightings_(offset_) {}

void Hindsight::learn_offset(IndexSpan coordinates, const Vector& offset) {
  constexpr double kMemory = 3;  // in regions: a longer one lags behind the plan
  if (!offset.allFinite()) return;
  for (Index j = 0; j < length(coordinates); ++j) {
    const Index at = coordinates[j];
    sightings_[at] = std::min(sightings_[at] + 1, kMemory);
    offset_[at] += (offset[j] - offset_[at]) / sightings_[at];
  }
}

// A product of the metric with a vector on some coordinates.
void Hindsight::multiply(IndexSpan coordinates, const Vector& x, Vector& out) const {
  const Matrix& matrix = metric().matrix;
  out.setZero(matrix.rows());
  for (Index j = 0; j < length(coordinates); ++j) out += x[j] * matrix.col(coordinates[j]);
}

// The gradient's change on the other coordinates is unknown. It is filled in by their regression on
// these, so that columns which were collinear stay so.
void Hindsight::learn_step(IndexSpan coordinates, const Vector& step, const Vector& change,
                           const Watch& watch) {
  constexpr double kMostSurprise = 20;  // a curvature that is further off than this may be rounding
  multiply(coordinates, step, expected_);
  const double was = step.dot(expected_(coordinates)), is = step.dot(change);
  if (!(is < kMostSurprise * was && was < kMostSurprise * is)) return;
  metric().restrict_to(coordinates, factor_.matrix());
  factor_.factor(watch);
  regression_ = change;
  factor_.solve(regression_.data());
  multiply(coordinates, regression_, observed_);
  observed_ /= std::sqrt(is);
  expected_ /= std::sqrt(was);
  if (!corrected_) corrected_ = *first_metric_;
  Matrix& matrix = corrected_->matrix;
  for (Index j = 0; j < matrix.cols(); ++j) {
    matrix.col(j) += observed_[j] * observed_ - expected_[j] * expected_;
  }
}

}  // namespace bregman
