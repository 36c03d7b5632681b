#pragma once

#include "bindings/batch.hpp"
#include "bregman/linear/solver.hpp"

namespace bregman::bindings {

LinearSettings linear_settings(const py::dict& given);
double regularisation(py::handle C);

// Loads a segment of a classification task, and records its classes and column means.
void load_classes(Dataset& data, const Task& task, IndexSpan rows, Watch watch, Record& record);

}  // namespace bregman::bindings
