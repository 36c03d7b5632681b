#pragma once

#include "bregman/subset/bounds/planned/toll.hpp"
#include "bregman/subset/bounds/quadratic_model.hpp"
#include "bregman/subset/node.hpp"

namespace bregman {

// What adding a group lowers a model's objective by.
struct Gain {
  Index group;
  double fall;
};

// The supports that hold the fixed groups, some of the bundled ones, and up to `places` free ones.
struct Region {
  static constexpr double kUnplanned = -kInfinity;

  void list_columns(const SubsetProblem& problem, Indices& columns) const {
    problem.list_columns(fixed, columns);
    problem.append_columns(bundled, columns);
    problem.append_columns(free, columns);
  }

  Indices fixed, bundled, free;
  Index places = 0;
  double charge = 0;              // that each of its supports pays at least
  double prepaid = 0;             // the part of that which is a free group's, when one must be used
  double predicted = kUnplanned;  // its bound, by the model
  double expected = kUnplanned;   // the same, less the surpluses that the plan allowed for
  std::vector<Gain> gains = {};   // of the groups that the plan added, on the way to that
  std::vector<Toll> tolls = {};   // empty, or for each free group
  double refund = 0;
  std::shared_ptr<const QuadraticModel> model = {};
};

}  // namespace bregman
