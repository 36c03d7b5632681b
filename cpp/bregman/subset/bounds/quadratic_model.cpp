#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

ModelHessian::ModelHessian(const LinearProblem& linear, IndexSpan columns, const Matrix& products)
    : count(linear.loss.free_width()), position(linear.design.features() + 1) {
  for (Index j = 0; j < length(columns); ++j) position[columns[j]] = j;
  Vector ridges = Vector::Constant(length(columns), linear.penalty.ridge());
  ridges[0] = 0;
  FreeCoordinates(linear.loss).assemble(products, first_indices(length(columns)), ridges, matrix);
  for (Index j = 1; j < matrix.cols(); ++j) matrix.col(j).head(j) = matrix.row(j).head(j);
}

void ModelHessian::locate(IndexSpan columns, Indices& coordinates) const {
  coordinates.clear();
  for (const Index column : columns) {
    for (Index c = 0; c < count; ++c) coordinates.push_back(position[column] * count + c);
  }
}

void ModelHessian::restrict_to(IndexSpan coordinates, Matrix& lower) const {
  const Index size = length(coordinates);
  lower.resize(size, size);
  for (Index j = 0; j < size; ++j) {
    const double* from = &matrix(0, coordinates[j]);
    for (Index i = j; i < size; ++i) lower(i, j) = from[coordinates[i]];
  }
}

void QuadraticModel::expand_at(IndexSpan coordinates, const Vector& point, double value,
                               const Vector& gradient) {
  pull.setZero(hessian->matrix.rows());
  for (Index j = 0; j < point.size(); ++j) {
    if (point[j] != 0) pull += point[j] * hessian->matrix.col(coordinates[j]);
  }
  constant = value;
  for (Index j = 0; j < point.size(); ++j) {
    constant += point[j] * (pull[coordinates[j]] / 2 - gradient[j]);
    pull[coordinates[j]] -= gradient[j];
  }
  anchor_value = value;
}

void QuadraticModel::relax_signs(const LinearProblem& linear, IndexSpan columns) {
  if (!linear.penalty.has_signs()) return;
  Indices coordinates;
  hessian->locate(columns, coordinates);
  const Index size = length(coordinates);
  if (multipliers.size() > 0) pull -= multipliers;
  multipliers.setZero(pull.size());
  Vector signs(size), gradient(size), weights;
  for (Index j = 0; j < size; ++j) {
    signs[j] = linear.penalty.sign(columns[j]);
    gradient[j] = -pull[coordinates[j]];
  }
  SignedQuadratic solver;
  hessian->restrict_to(coordinates, solver.matrix());
  solver.minimise(signs, Vector::Zero(size), gradient, weights, linear.watch);

  for (Index j = 0; j < size; ++j) {
    if (weights[j] != 0) continue;
    double slope = gradient[j];
    const double* column = &hessian->matrix(0, coordinates[j]);
    for (Index i = 0; i < size; ++i) slope += column[coordinates[i]] * weights[i];
    if (signs[j] * slope > 0 && std::isfinite(slope)) multipliers[coordinates[j]] = slope;
  }
  pull += multipliers;
}

}  // namespace bregman
