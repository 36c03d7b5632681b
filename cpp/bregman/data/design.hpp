#pragma once

#include <memory>

#include "bregman/base/interrupt.hpp"
#include "bregman/data/sample.hpp"

namespace bregman {

// A linear model in the caller's units.
struct Coefficients {
  Matrix weights;  // features by scores
  Vector intercept;
};

// The centred and scaled columns of one sample: the only view of X that any solver has. Column 0
// is the intercept's, all ones, and feature j is column j + 1. Products are thread-safe.
class Design {
 public:
  virtual ~Design() = default;
  static std::unique_ptr<Design> for_input(const Features& features);

  // Reads the sample's rows, reusing the storage of the last call.
  virtual void assign(const Features& features, const Sample& sample, const Watch& watch) = 0;

  // out = X[:, columns] * w.
  virtual void multiply(IndexSpan columns, const Matrix& w, Matrix& out,
                        const Watch& watch) const = 0;
  // out = X[:, columns]' * r.
  virtual void correlate(IndexSpan columns, const Matrix& r, Matrix& out,
                         const Watch& watch) const = 0;
  // out(i, j * d.cols() + q) = sum over rows of x_left[i] * x_right[j] * d_q. An empty `right`
  // stands for `left`, and then only the entries with i >= j are valid.
  virtual void products(IndexSpan left, IndexSpan right, const Matrix& d, Matrix& out,
                        const Watch& watch) const = 0;
  // The sum over rows of d * x^2 for one column, given the sum of d.
  virtual double weighted_square(Index column, const Eigen::Ref<const Vector>& d,
                                 double total) const = 0;

  // A column is its stored entries less its offset. No row indices means that every row is stored.
  struct Stored {
    std::span<const std::int32_t> rows;
    Values values;
    double offset = 0;
  };
  virtual Stored stored(Index column) const = 0;
  void copy_column(Index column, Eigen::Ref<Vector> out) const;
  // Multiplications in one pass over these columns, weighted by how slowly they run.
  virtual double cost(IndexSpan columns) const = 0;

  Index rows() const { return rows_; }
  Index features() const { return center_.size(); }
  // Each feature's weighted mean, which also stands in for a missing value.
  const Vector& center() const { return center_; }
  bool is_constant(Index column) const { return inverse_scale_[column - 1] == 0; }
  // The intercept, then every column that is not constant.
  Indices varying_columns() const;
  // Undoes the centring and scaling of w, whose rows belong to `columns`, the intercept first.
  Coefficients in_caller_units(IndexSpan columns, const Matrix& w) const;

 protected:
  // Centres and scales one feature's stored values, in place, and returns its offset. Rows that
  // are not stored are zeros, with a total weight of `absent`.
  double standardize(const Features& features, Index feature, std::span<double> values,
                     const double* weights, double absent);

  Index rows_ = 0;
  Vector center_, inverse_scale_;
};

std::unique_ptr<Design> make_dense_design();
std::unique_ptr<Design> make_sparse_design();

}  // namespace bregman
