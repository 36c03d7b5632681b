#include "bregman/linear/column_basis.hpp"

#include "bregman/numerics/cholesky.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// A column is clear if this share of its square lies outside the others' span. A solve with the
// factor then has about seven digits, and each repetition adds as many.
constexpr double kLeastPivot = 1e-8;
constexpr Index kExaminedAtOnce = 20;  // enough for tiled products, and little memory

}  // namespace

ColumnBasis::ColumnBasis(const LinearProblem& problem, IndexSpan columns)
    : problem_(problem), columns_(columns) {
  const Matrix factor = factor_gram();
  lower_ = factor(basis_, Eigen::all);
  std::vector<bool> is_clear(columns.size());
  for (const Index j : basis_) is_clear[j] = true;
  Indices others = first_indices(length(columns));
  std::erase_if(others, [&](Index j) { return is_clear[j]; });
  for (Index first = 0; first < length(others); first += kExaminedAtOnce) {
    const Index count = std::min(kExaminedAtOnce, length(others) - first);
    const Indices some(others.begin() + first, others.begin() + first + count);
    examine(some, factor(some, Eigen::all).transpose());
  }
}

// Returns F, with a column for each pivot and F F' nearly the Gram matrix. With more columns than
// rows, only the pivots' columns of that matrix are ever made.
Matrix ColumnBasis::factor_gram() {
  const Design& design = problem_.design;
  const Matrix weight = problem_.sample.weight;
  const Index size = length(columns_), most = std::min(size, design.rows());
  Matrix gram, factor(size, most), column(size, 1);
  if (size == most) design.products(columns_, {}, weight, gram, problem_.watch);
  Vector squares(size);
  for (Index j = 0; j < size; ++j) {
    squares[j] = size == most
                     ? gram(j, j)
                     : design.weighted_square(columns_[j], weight.col(0), problem_.sample.total);
  }
  Vector left = Vector::Ones(size);  // the share of each square that the pivots do not explain
  Index pivot = 0;
  for (Index k = 0; k < most && (k == 0 || left.maxCoeff(&pivot) > kLeastPivot); ++k) {
    if (k % 16 == 15) problem_.watch.check();
    if (size == most) {
      column << gram.row(pivot).head(pivot).transpose(), gram.col(pivot).tail(size - pivot);
    } else {
      design.products(columns_, columns_.subspan(pivot, 1), weight, column, problem_.watch);
    }
    column.col(0).noalias() -= factor.leftCols(k) * factor.row(pivot).head(k).transpose();
    factor.col(k) = column / std::sqrt(column(pivot));
    left.array() -= factor.col(k).array().square() / squares.array();
    left[pivot] = 0;
    basis_.push_back(pivot);
    clear_columns_.push_back(columns_[pivot]);
  }
  factor.conservativeResize(size, length(basis_));
  return factor;
}

void ColumnBasis::solve_clear(Matrix& correlation) const {
  lower_.triangularView<Eigen::Lower>().solveInPlace(correlation);
  lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(correlation);
}

// Takes from each column its fit on the clear ones, refined once on the rows, and sees what is
// left.
void ColumnBasis::examine(IndexSpan others, Matrix coordinates) {
  const Design& design = problem_.design;
  const Index clear = lower_.rows();
  lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(coordinates);
  Matrix images, fitted, correction;
  design.multiply(clear_columns_, coordinates, fitted, problem_.watch);
  images.resizeLike(fitted);
  for (Index k = 0; k < length(others); ++k) design.copy_column(columns_[others[k]], images.col(k));
  images -= fitted;
  fitted = problem_.sample.weight.asDiagonal() * images;
  design.correlate(clear_columns_, fitted, correction, problem_.watch);
  solve_clear(correction);
  design.multiply(clear_columns_, correction, fitted, problem_.watch);
  images -= fitted;
  coordinates += correction;

  Vector direction;
  for (Index k = 0; k < length(others); ++k) {
    problem_.watch.check();
    direction.setZero(length(basis_) + 1);
    direction.head(clear) = -coordinates.col(k);
    direction[length(basis_)] = 1;
    classify(others[k], direction, images.col(k));
  }
}

// `direction` has weights on the basis and then on this column, and `image` holds their scores.
void ColumnBasis::classify(Index position, Vector& direction, Eigen::Ref<Vector> image) {
  const Vector& weight = problem_.sample.weight;
  for (int sweep = 0; sweep < 2; ++sweep) {  // Gram-Schmidt needs a second to stay orthogonal
    for (const Faint& faint : faint_) {
      const double share = faint.image.cwiseProduct(weight).dot(image);
      image -= share * faint.image;
      direction.head(faint.direction.size()) -= share * faint.direction;
    }
  }
  const double norm = std::sqrt(image.cwiseAbs2().dot(weight));
  basis_.push_back(position);
  if (norm > noise(direction)) return faint_.push_back({direction / norm, image / norm});
  basis_.pop_back();
  dependent_.push_back(position);
  recipes_.push_back(-direction.head(length(basis_)));
}

// The norm that rounding alone could give the scores of these weights on the basis.
double ColumnBasis::noise(const Vector& direction) const {
  const Design& design = problem_.design;
  const double share = rounding_share(direction.size());
  double total = 0;
  for (Index b = 0; b < direction.size(); ++b) {
    const Index column = columns_[basis_[b]];
    total += std::abs(direction[b]) * (share * design.magnitude(column) + design.blur(column));
  }
  return total;
}

double ColumnBasis::project(const Matrix& weighted_values, Matrix& weights) const {
  Matrix correlation;
  problem_.design.correlate(clear_columns_, weighted_values, correlation, problem_.watch);
  Matrix on_basis = correlation;
  solve_clear(on_basis);
  double squares = on_basis.cwiseProduct(correlation).sum();
  on_basis.conservativeResizeLike(Matrix::Zero(length(basis_), 1));
  for (const Faint& faint : faint_) {
    const double share = faint.image.dot(weighted_values.col(0));
    on_basis.topRows(faint.direction.size()) += share * faint.direction;
    squares += share * share;
  }
  weights.setZero(length(columns_), 1);
  weights(basis_, Eigen::all) = on_basis;
  return squares;
}

// With the dependent columns' recipes as the columns of T, the weights b on the basis are shared
// out as u on the basis and T' u on the others, where (I + T T') u = b.
void ColumnBasis::shorten(Matrix& weights) const {
  constexpr Index kAddedAtOnce = 256;  // between checks for an interrupt
  const Index size = length(basis_);
  Matrix recipes = Matrix::Zero(size, length(dependent_));
  for (Index k = 0; k < recipes.cols(); ++k) recipes.col(k).head(recipes_[k].size()) = recipes_[k];
  recipes.row(0).setZero();
  Cholesky system;
  system.matrix().setIdentity(size, size);
  for (Index first = 0; first < recipes.cols(); first += kAddedAtOnce) {
    problem_.watch.check();
    const Index count = std::min(kAddedAtOnce, recipes.cols() - first);
    system.matrix().selfadjointView<Eigen::Lower>().rankUpdate(recipes.middleCols(first, count));
  }
  system.factor(problem_.watch);
  Vector shared = weights(basis_, 0);
  system.solve(shared.data());
  const Vector on_others = recipes.transpose() * shared;
  weights(dependent_, 0) = on_others;
  weights(basis_, 0) -= recipes * on_others;
}

}  // namespace bregman
