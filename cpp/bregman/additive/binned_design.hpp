#pragma once

#include <optional>

#include "bregman/additive/basis.hpp"
#include "bregman/additive/binned_column.hpp"
#include "bregman/data/design.hpp"

namespace bregman {

// One variable's columns are H * B, for its binned column H and its basis B.
struct BinnedVariable {
  BinnedColumn column;
  Basis basis;
};

// A design that never expands its variables. A pass costs rows times variables, and the products
// cost rows times pairs of variables, however many columns each variable has.
class BinnedDesign final : public Design {
 public:
  // Leaves every variable without a column. Fill them in, and then call `lay_out`.
  void assign(const Features& features, const Sample& sample, const Watch& watch) override;
  BinnedVariable& variable(Index v) { return variables_[v + 1]; }
  const BinnedVariable& variable(Index v) const { return variables_[v + 1]; }
  // Numbers the variables' columns in order. Call it after any change to a variable.
  void lay_out(const Sample& sample);

  // A variable's columns are consecutive.
  Index first_column(Index v) const { return first_column_[v + 1]; }

  void multiply(IndexSpan columns, const Matrix& w, Matrix& out, const Watch& watch) const override;
  void correlate(IndexSpan columns, const Matrix& r, Matrix& out,
                 const Watch& watch) const override;
  void products(IndexSpan left, IndexSpan right, const Matrix& d, Matrix& out,
                const Watch& watch) const override;
  double weighted_square(Index column, const Eigen::Ref<const Vector>& d, double) const override;
  void quadratic_forms(IndexSpan columns, const Matrix& root, Vector& out,
                       const Watch& watch) const override;
  ColumnBlock read_rows(IndexSpan columns, Index first, Index count,
                        Matrix& scratch) const override;
  double cost(IndexSpan columns) const override;
  double products_cost(IndexSpan columns) const override;

 private:
  // The entries of a list of columns that belong to one variable.
  struct Share {
    const BinnedVariable* variable;
    Indices positions, own;  // in the list, and in the variable's basis

    // The slots' values under weights that have a row for each of these entries.
    Matrix expand(const Matrix& weights) const;
    Matrix reduce(const Matrix& by_slot) const;
    // Another column's slots by these entries: sums of d times the entry, in a pass for each.
    Matrix sums_by(const BinnedColumn& other, const Vector& d, const Watch& watch) const;
  };
  std::vector<Share> shares_of(IndexSpan columns) const;

  // Variables of few slots and no fractions, joined so that one histogram serves them all.
  struct Bundle {
    std::vector<Share> shares;
    std::optional<BinnedColumn> joined;  // if there are several

    const BinnedColumn& column() const { return joined ? *joined : shares[0].variable->column; }
    // Sums over one share's columns, from sums over the joint slots.
    Matrix reduce(Index member, const Matrix& by_joint_slot) const;
  };
  // They are not yet joined.
  std::vector<Bundle> bundles_of(IndexSpan columns) const;
  std::vector<Bundle> joined_bundles_of(IndexSpan columns) const;

  std::vector<BinnedVariable> variables_;  // the intercept's first
  Indices first_column_, owner_;
};

}  // namespace bregman
