#include "bindings/arrays.hpp"

namespace bregman::bindings {
namespace {

template <class Scalar>
DenseInput<Scalar> dense_input(const py::array& array) {
  constexpr Index kBytes = sizeof(Scalar);
  return {static_cast<const Scalar*>(array.data()), array.strides(0) / kBytes,
          array.strides(1) / kBytes};
}

}  // namespace

py::array Arguments::keep(py::array array) {
  if (!(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_)) array = array.attr("copy")();
  held_.push_back(array);
  return array;
}

IndexSpan Arguments::indices(py::handle source, Index least, Index end, Index size) {
  const IndexSpan values = vector<Index>(source, size);
  bool valid = true;
  for (const Index value : values) valid &= (value >= least) & (value < end);
  require(valid, "An index is out of range.");
  return values;
}

IndexSpan Arguments::offsets(py::handle source, Index total) {
  const IndexSpan values = vector<Index>(source);
  require(!values.empty() && values.front() == 0 && values.back() == total &&
              std::ranges::is_sorted(values),
          "Offsets must rise from zero to the number of entries.");
  return values;
}

Features Arguments::matrix(py::handle source) {
  Features features;
  if (py::isinstance<py::array>(source)) {
    const bool single = py::isinstance<py::array_t<float>>(source);
    const auto given = py::reinterpret_borrow<py::array>(source);
    const py::array array = keep(single ? given : py::array(py::array_t<double>(given)));
    require(array.ndim() == 2, "X must have two dimensions.");
    features.rows = array.shape(0);
    features.columns = array.shape(1);
    features.matrix = dense_input<double>(array);
    if (single) features.matrix = dense_input<float>(array);
    return features;
  }
  std::tie(features.rows, features.columns) = source.attr("shape").cast<std::pair<Index, Index>>();
  const Values values = vector<double>(source.attr("data"));
  const auto columns = vector<std::int32_t>(source.attr("indices"), length(values));
  const IndexSpan starts = offsets(source.attr("indptr"), length(values));
  bool valid = length(starts) - 1 == features.rows && features.columns >= 0 &&
               features.columns < std::numeric_limits<std::int32_t>::max() - 2;
  for (const std::int32_t column : columns) valid &= (column >= 0) & (column < features.columns);
  require(valid, "The sparse matrix's indices do not match its shape.");
  features.matrix = SparseInput{starts.data(), columns.data(), values.data()};
  return features;
}

std::optional<Link> Arguments::link(py::handle source) {
  if (source.is_none()) return {};
  return Link({vector<double>(source.attr("knots")), vector<double>(source.attr("values"))},
              choice<Link::Scale>(source.attr("scale"), {"probability", "log_odds"}));
}

Task::Task(Arguments& arguments, py::handle task) {
  features = arguments.matrix(task.attr("X"));
  features.epsilons =
      arguments.optional_values(py::getattr(task, "precision", py::none()), features.columns);
  features.scaled = arguments.vector<bool>(task.attr("scaled"), features.columns);
  features.allow_missing = task.attr("allow_missing").cast<bool>();
  weights = {arguments.optional_values(task.attr("sample_weight"), features.rows)};
  if (task.attr("class_weight").is_none()) {
    target = arguments.vector<double>(task.attr("y"), features.rows);
    return;
  }
  labels.class_weight = arguments.vector<double>(task.attr("class_weight"));
  require(has_labels(), "A classifier needs labels.");
  labels.codes = arguments.indices(task.attr("y"), -1, length(labels.class_weight), features.rows);
  labels.balanced = task.attr("balanced").cast<bool>();
}

}  // namespace bregman::bindings
