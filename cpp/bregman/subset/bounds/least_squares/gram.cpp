#include "bregman/subset/bounds/least_squares/gram.hpp"

#include "bregman/numerics/rounding.hpp"
#include "bregman/subset/bounds/elimination.hpp"

namespace bregman {
namespace {

// Whether the rows confirm that the last column is a combination of the others, which are regular.
// With a sign among them, it may still allow a fit that they do not.
bool is_redundant(const LinearProblem& linear, IndexSpan columns) {
  constexpr double kTolerance = 1e-13;  // of the terms' sizes: what rounding the columns leaves
  const auto is_signed = [&](Index column) { return linear.penalty.sign(column) != 0; };
  if (std::ranges::any_of(columns, is_signed)) return false;
  const Index others = length(columns) - 1;
  Matrix products, residual;
  linear.design.products(columns, {}, linear.sample.weight, products, linear.watch);
  Cholesky cholesky;
  cholesky.matrix() = products.topLeftCorner(others, others);
  cholesky.factor(linear.watch);
  Matrix weights = products.row(others).transpose();
  cholesky.solve(weights.data());
  weights(others) = -1;
  linear.design.multiply(columns, weights, residual, linear.watch);
  double size = 0;
  for (Index j = 0; j <= others; ++j) {
    size += std::abs(weights(j)) * linear.design.magnitude(columns[j]);
  }
  return std::sqrt(residual.col(0).cwiseAbs2().dot(linear.sample.weight)) <= kTolerance * size;
}

// Leaves a column with no gain, and no bearing on any other.
void isolate(Index column, ModelHessian& hessian, Vector& pull) {
  const Index at = hessian.position[column];
  const double own = hessian.matrix(at, at);
  hessian.matrix.col(at).setZero();
  hessian.matrix.row(at).setZero();
  hessian.matrix(at, at) = own;
  pull[at] = 0;
}

bool is_isolated(Index column, const ModelHessian& hessian) {
  return (hessian.matrix.col(hessian.position[column]).array() != 0).count() == 1;
}

// A category's indicators add up to a constant, so without a ridge any subset that holds it would
// be singular.
void remove_redundant_level(const LinearProblem& linear, IndexSpan group, ModelHessian& hessian,
                            Vector& pull) {
  if (length(group) < 2) return;
  Indices columns{0};
  columns.insert(columns.end(), group.begin(), group.end());
  if (is_redundant(linear, columns)) isolate(group.back(), hessian, pull);
}

}  // namespace

void remove_redundant_columns(const LinearProblem& linear, IndexSpan fixed_columns,
                              QuadraticModel& model) {
  Elimination elimination;
  elimination.reset(model);
  std::shared_ptr<ModelHessian> edited;
  Indices regular;
  for (const Index& column : fixed_columns) {
    linear.watch.check();
    if (column > 0 && is_isolated(column, *model.hessian)) continue;
    regular.push_back(column);
    if (elimination.gain({&column, 1}) < kInfinity) {
      elimination.push();
      continue;
    }
    if (!is_redundant(linear, regular)) return;
    regular.pop_back();
    if (!edited) edited = std::make_shared<ModelHessian>(*model.hessian);
    model.hessian = edited;
    isolate(column, *edited, model.pull);
  }
}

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
        remove_redundant_level(linear, problem.columns_of[group], *hessian, model.pull);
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
