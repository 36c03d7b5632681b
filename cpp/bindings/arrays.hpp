// Checked views of Python's arguments. Everything that C++ will index by is validated here.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "bregman/data/sample.hpp"
#include "bregman/loss/link.hpp"

namespace bregman::bindings {

namespace py = pybind11;

// Keeps alive whatever it had to convert, for as long as its views are in use.
class Arguments {
 public:
  static constexpr Index kAnySize = -1;

  template <class T>
  std::span<const T> vector(py::handle source, Index size = kAnySize) {
    constexpr int kFlags = py::array::c_style | py::array::forcecast;
    const py::array_t<T, kFlags> array(py::reinterpret_borrow<py::object>(source));
    require(array.ndim() == 1, "An array must have one dimension.");
    require(size == kAnySize || array.size() == size, "Arrays have inconsistent lengths.");
    return {static_cast<const T*>(keep(array).data()), static_cast<std::size_t>(array.size())};
  }

  // Empty for None.
  Values optional_values(py::handle source, Index size) {
    return source.is_none() ? Values() : vector<double>(source, size);
  }

  // Integers in [least, end).
  IndexSpan indices(py::handle source, Index least, Index end, Index size = kAnySize);
  // Rising integers from 0 to `total`.
  IndexSpan offsets(py::handle source, Index total);
  // A matrix of floats in any layout, or a SciPy CSR matrix.
  Features matrix(py::handle source);
  // None, or a bregman.Link.
  std::optional<Link> link(py::handle source);

 private:
  py::array keep(py::array array);

  std::vector<py::array> held_;
};

// The data of a fit, as bregman._engine.task.Task holds them.
struct Task : Observations {
  Task(Arguments& arguments, py::handle task);
};

// The position of a setting among its allowed values, as an enumeration in the same order.
template <class Enum>
Enum choice(py::handle setting, std::initializer_list<std::string_view> names) {
  const auto found = std::ranges::find(names, setting.cast<std::string>());
  require(found != names.end(), "A setting has an unknown value.");
  return static_cast<Enum>(found - names.begin());
}

inline py::array_t<double> to_array(const Vector& values) {
  return py::array_t<double>(values.size(), values.data());
}

}  // namespace bregman::bindings
