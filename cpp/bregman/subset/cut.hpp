#pragma once

#include "bregman/subset/problem.hpp"

namespace bregman {

// The dual bound in terms of groups: objective(fixed + S) >= constant - sum of prices over S.
// Charges are part of it, so a price may be negative.
struct Cut {
  double constant = 0;
  Vector prices;  // for each free group

  // `column_prices` lists the fixed columns, and then those of the free groups. The fixed groups'
  // charge belongs in `dual_constant`.
  void assign(const SubsetProblem& problem, IndexSpan free, double dual_constant,
              const Vector& column_prices, Index fixed_columns);

  // The bound over every choice of up to `places` free groups.
  double bound(Index places) const { return constant - largest(places).head(places).sum(); }
  // The `count` largest prices in falling order, where an empty place has a price of zero.
  const Vector& largest(Index count) const;

 private:
  mutable Vector ranked_;
};

}  // namespace bregman
