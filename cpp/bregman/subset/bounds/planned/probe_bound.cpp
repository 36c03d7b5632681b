#include "bregman/subset/bounds/planned/probe_bound.hpp"

namespace bregman {

// Each doubt bounds the length of the error in a column's correlations with all the scores.
void ProbeBound::read_correlations(const LinearProblem& linear, const Probe& probe) {
  const Index count = linear.loss.free_width(), columns = length(probe.columns);
  const auto free = probe.gradient.reshaped(count, columns).transpose();
  correlation_.resize(columns, count + 1);
  correlation_.middleCols(count == 1 ? 1 : 0, count) = free;
  correlation_.col(count == 1 ? 0 : count) = -free.rowwise().sum();

  // The last of several scores has the sum of the others' errors.
  const double spread = count == 1 ? 1 : std::sqrt(double(count + 1));
  const double share = Tiles::roundings(count + 1) * kSingleRounding * spread;
  doubt_.resize(columns);
  for (Index j = 0; j < columns; ++j) {
    doubt_[j] = share * probe.dual_size * linear.design.magnitude(probe.columns[j]);
  }
}

// a . z is gradient . weights, but for the rounding of that gradient and of the scores.
double ProbeBound::dual_constant(const LinearProblem& linear, const Probe& probe) {
  const Index count = linear.loss.free_width(), columns = length(probe.columns);
  double terms = 0;
  for (Index j = 0; j < columns; ++j) {
    const double weight = probe.weights.segment(j * count, count).norm();
    terms += weight * linear.design.magnitude(probe.columns[j]) * probe.dual_size;
  }
  const double roundings = Tiles::roundings(count + 1);
  margin_ =
      kSingleRounding * (roundings * probe.value_size + (roundings + double(columns)) * terms);
  return probe.value - probe.gradient.dot(probe.weights) - margin_;
}

// Keeps a share of the dual point, and adds from each reserve what makes every sum zero. The rest
// of each row is a dual point of zero, whose constant is zero. Returns the constant of the mixture.
double ProbeBound::balance(const Tiles& tiles, IndexSpan columns, double constant) {
  const double sum_doubt = doubt_[0], classes = double(correlation_.cols());
  surplus_ = correlation_.row(0).transpose().cwiseMax(0.0);
  deficit_ = surplus_ - correlation_.row(0).transpose();
  const auto most_mass = surplus_.array() + sum_doubt;
  const double kept = 1 - (most_mass / tiles.reserve_totals().array()).maxCoeff();
  if (!(kept > 0)) return -kInfinity;

  // Each class with a surplus gives to those with a deficit, in proportion. An error in the sums
  // changes those flows by at most three times as much, and each flow touches two scores.
  const double total = surplus_.sum();
  if (total > 0) deficit_ /= total;
  const double flow_doubt = (classes == 2 ? 1 : 6 * std::sqrt(classes)) * sum_doubt;
  for (Index j = 1; j < length(columns); ++j) {
    const auto means = tiles.reserve_means().row(columns[j]);
    correlation_.row(j) += means.dot(surplus_) * deficit_.transpose();
    correlation_.row(j) -= means.cwiseProduct(surplus_.transpose());
    doubt_[j] += flow_doubt * means.cwiseAbs().maxCoeff();
  }
  correlation_ *= kept;
  return kept * constant - most_mass.sum() * tiles.reserve_cost();
}

double ProbeBound::evaluate(const SubsetProblem& problem, const Tiles& tiles, const Region& region,
                            const Probe& probe) {
  const LinearProblem& linear = problem.linear;
  read_correlations(linear, probe);
  const double constant = balance(tiles, probe.columns, dual_constant(linear, probe));
  of_scores_ = correlation_.rightCols(linear.loss.width());
  linear.penalty.price(probe.columns, of_scores_, prices_, Values(doubt_.data(), doubt_.size()));

  // Bundled groups are priced as if all were used, which their small prices allow.
  Index fixed_columns = length(probe.columns);
  for (const Index group : region.free) fixed_columns -= length(problem.columns_of[group]);
  cut_.assign(problem, region.free, constant + region.charge, prices_, fixed_columns);
  cut_.prices.array() += region.prepaid;
  margin_ += linear.penalty.C() / 2 * doubt_.squaredNorm();
  const double bound = cut_.bound(region.places);
  return std::isfinite(bound + prices_.sum()) ? bound : -kInfinity;
}

}  // namespace bregman
