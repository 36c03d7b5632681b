#include "bregman/subset/bounds/least_squares/gram.hpp"

#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// Whether the rows confirm that the last column is this combination of the others.
bool is_combination(const LinearProblem& linear, IndexSpan columns, const Vector& shares) {
  constexpr double kTolerance = 1e-13;  // of the terms' sizes: what rounding the columns leaves
  Matrix weights(length(columns), 1), residual;
  weights << shares, -1;
  linear.design.multiply(columns, weights, residual, linear.watch);
  double size = 0;
  for (Index j = 0; j < length(columns); ++j) {
    size += std::abs(weights(j)) * linear.design.magnitude(columns[j]);
  }
  return std::sqrt(residual.col(0).cwiseAbs2().dot(linear.sample.weight)) <= kTolerance * size;
}

// A category's indicators add up to a constant, so without a ridge any subset that holds it would
// be singular. Its last column adds nothing to the others, and is taken out of the model.
void remove_redundant_column(const LinearProblem& linear, IndexSpan group, ModelHessian& hessian,
                             Vector& pull) {
  const auto is_signed = [&](Index column) { return linear.penalty.sign(column) != 0; };
  if (length(group) < 2 || std::ranges::any_of(group, is_signed)) return;
  Indices columns{0}, coordinates;
  columns.insert(columns.end(), group.begin(), group.end());
  hessian.locate(columns, coordinates);
  const Index last = coordinates.back();
  coordinates.pop_back();
  Cholesky others;
  hessian.restrict_to(coordinates, others.matrix());
  others.factor(linear.watch);
  Vector shares = hessian.matrix.col(last)(coordinates);
  others.solve(shares.data());
  if (!is_combination(linear, columns, shares)) return;
  const double own = hessian.matrix(last, last);
  hessian.matrix.col(last).setZero();
  hessian.matrix.row(last).setZero();
  hessian.matrix(last, last) = own;
  pull[last] = 0;
}

}  // namespace

QuadraticModel least_squares_model(const SubsetProblem& problem, IndexSpan groups) {
  const LinearProblem& linear = problem.linear;
  Indices columns;
  problem.list_columns(groups, columns);
  LossState at_zero;
  linear.loss.evaluate(Matrix::Zero(linear.design.rows(), 1), at_zero);
  Matrix products, gradient;
  linear.design.products(columns, {}, linear.sample.weight, products, linear.watch);
  linear.design.correlate(columns, at_zero.gradient, gradient, linear.watch);
  auto hessian = std::make_shared<ModelHessian>(linear, columns, products);
  QuadraticModel model;
  model.pull = -gradient.col(0);
  if (!linear.penalty.has_ridge()) {
    for (const IndexSpan list : {IndexSpan(problem.constraints.included()), groups}) {
      for (const Index group : list) {
        remove_redundant_column(linear, problem.columns_of[group], *hessian, model.pull);
      }
    }
  }

  // Each entry errs in its sum over rows and in the elimination, and a row has `size` of them.
  const Index size = length(columns) + 1;
  const double share = double(size) * (rounding_share(linear.design.rows()) + rounding_share(size));
  for (Index j = 0; j < length(columns); ++j) {
    const double square = std::pow(linear.design.magnitude(columns[j]), 2);
    hessian->matrix(j, j) -= share * std::max(square, hessian->matrix(j, j));
  }
  model.constant = at_zero.value * (1 - share - kBoundSlack);
  model.hessian = std::move(hessian);
  return model;
}

}  // namespace bregman
