// What the bindings of every linear model share.
#pragma once

#include "bindings/segment.hpp"
#include "bregman/linear/solver.hpp"

namespace bregman::bindings {

// A finite C within the range that the solvers can handle.
double regularisation(py::handle C);

// A task, with the settings "loss", "link", "signs", "C", "solver", "tol" and "max_iter".
struct LinearRequest {
  LinearRequest(Arguments& arguments, py::handle given_task, const py::dict& given);

  // A value of C that suits the loss: only least squares can do without a ridge.
  double checked_C(py::handle value) const;

  // The problem on loaded data, valid until they make another. C is chosen here if it is None, and
  // is recorded. `start` is left with an evaluated fit on all varying columns, to continue from.
  LinearProblem pose(Dataset& data, IndexSpan with_signs, Watch watch, Record& record,
                     Fit* start = nullptr) const;

  // load_segment, then `pose` with the settings' own signs.
  LinearProblem load(Dataset& data, IndexSpan rows, Watch watch, Record& record,
                     Fit* start = nullptr) const;

  // Finishes a fit, and records its objective, its bound and the work done.
  void solve(const LinearProblem& problem, LinearSolver& solver, Fit& fit, Record& record) const;

  Task task;
  LossChoice loss;
  IndexSpan signs;
  std::optional<double> C;
  LinearSettings settings;
};

}  // namespace bregman::bindings
