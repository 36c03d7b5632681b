#pragma once

#include <memory>
#include <optional>

#include "bregman/data/column_scale.hpp"
#include "bregman/data/sample.hpp"
#include "bregman/numerics/kernels.hpp"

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

  // out_i = |x_i' root|^2 on these columns, for an upper triangular root.
  virtual void quadratic_forms(IndexSpan columns, const Matrix& root, Vector& out,
                               const Watch& watch) const;

  // X[first : first + count, columns]: a view of the design's own storage, or else of `scratch`.
  // It is valid while `columns` and `scratch` are.
  virtual ColumnBlock read_rows(IndexSpan columns, Index first, Index count,
                                Matrix& scratch) const = 0;
  virtual void copy_column(Index column, Eigen::Ref<Vector> out) const;

  // Compressed columns: column j is its entries from start[j] to end[j], less offset[j].
  struct Compressed {
    const Index *start, *end;
    const std::int32_t* row;
    const double *value, *offset;
  };
  virtual std::optional<Compressed> compressed() const { return {}; }

  // Multiplications in one pass over these columns, weighted by how slowly they run.
  virtual double cost(IndexSpan columns) const = 0;
  // The same for their products with each other, under one column of d.
  virtual double products_cost(IndexSpan columns) const;

  Index rows() const { return rows_; }
  Index features() const { return center_.size(); }
  // The features that the sample stores a value of, in rising order. The others are all zeros.
  const Indices& seen() const { return seen_; }
  // What is subtracted from each feature, which also stands in for a missing value.
  const Vector& center() const { return center_; }
  // What each feature is then multiplied by.
  const Vector& inverse_scale() const { return inverse_scale_; }
  bool is_constant(Index column) const { return inverse_scale_[column - 1] == 0; }
  // The root of the weighted sum of squares of the numbers that a product with this column adds
  // up, before any of them cancel. The product's rounding error is in proportion to it.
  double magnitude(Index column) const { return magnitude_[column]; }
  // The same norm of the error that the column's values may have had when they were given.
  double blur(Index column) const { return blur_[column]; }
  bool has_remote_cells(Index column) const { return has_remote_cells_[column]; }
  // The intercept, then every column that is not constant.
  Indices varying_columns() const;
  // Undoes the centring and scaling of w, whose rows belong to `columns`, the intercept first.
  Coefficients in_caller_units(IndexSpan columns, const Matrix& w) const;

 protected:
  // `assign` calls this, and then `describe` or `standardize` for features in rising order. Those
  // that it leaves out are not seen.
  void resize(const Sample& sample, Index features);
  // The feature's column is (x - center) * inverse_scale, and a constant's inverse scale is zero.
  void describe(Index feature, double center, double inverse_scale, double magnitude);
  // Fills in one feature's missing values, and describes it by the rule in column_scale.hpp. Rows
  // that are not listed are zeros, with a total weight of `absent`.
  ColumnScale standardize(const Features& features, Index feature, std::span<double> values,
                          const double* weights, double absent);

 private:
  Index rows_ = 0;
  Indices seen_;
  Vector center_, inverse_scale_, magnitude_, blur_;
  std::vector<char> has_remote_cells_;
};

std::unique_ptr<Design> make_dense_design();
std::unique_ptr<Design> make_sparse_design();
// These columns as they are, for the sample's rows.
std::unique_ptr<Design> make_plain_design(const Matrix& columns, const Sample& sample);

}  // namespace bregman
