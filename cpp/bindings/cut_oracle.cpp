#include "bindings/subset.hpp"

namespace bregman::bindings {
namespace {

// Inside Python's loop, any stop is a TimeoutError. run_cutting_planes then finds out which it was.
template <class Body>
auto without_gil(Body body) {
  try {
    const py::gil_scoped_release release;
    return body();
  } catch (const Interrupted&) {
  } catch (const OutOfTime&) {
  }
  py::set_error(PyExc_TimeoutError, "The search was stopped.");
  throw py::error_already_set();
}

py::tuple cut_arrays(const Cut& cut) { return py::make_tuple(cut.constant, to_array(cut.prices)); }

const Constraints& constraints_of(const CutOracle& oracle) {
  return oracle.proof.problem.constraints;
}

}  // namespace

bool run_cutting_planes(py::handle loop, CutOracle& oracle, Session& session) {
  std::optional<bool> finished;
  session.call_python([&] {
    try {
      finished = loop(py::cast(&oracle, py::return_value_policy::reference)).cast<bool>();
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_TimeoutError)) throw;
    }
  });
  if (finished) return *finished;
  oracle.proof.problem.linear.watch.check();
  throw OutOfTime{};
}

void bind_cut_oracle(py::module_& module) {
  using Self = CutOracle&;
  py::class_<CutOracle>(module, "CutOracle", py::module_local())
      .def_property_readonly("budget", [](Self self) { return constraints_of(self).budget(); })
      .def_property_readonly("cutoff", [](Self self) { return self.proof.incumbents.cutoff(); })
      .def_property_readonly("best_objective",
                             [](Self self) { return self.proof.incumbents.best_objective(); })
      .def_readwrite("rounds", &CutOracle::rounds)
      .def_readonly("bound", &CutOracle::bound)
      .def_readonly("fitted_bound", &CutOracle::fitted_bound)
      .def("fills_budget",
           [](Self self) {
             return constraints_of(self).are_plain(constraints_of(self).candidates());
           })
      .def("twins",
           [](Self self) {
             Indices earliest = constraints_of(self).candidates();
             for (Index& group : earliest) group = constraints_of(self).twin_of(group);
             return self.positions_of(earliest);
           })
      .def("conflicts",
           [](Self self, Index position) {
             const Index group = constraints_of(self).candidates().at(position);
             return self.positions_of(constraints_of(self).conflicts(group));
           })
      .def("allows",
           [](Self self, const Indices& support) {
             return constraints_of(self).allows(self.groups_at(support));
           })
      .def("best_support",
           [](Self self) { return self.positions_of(self.proof.incumbents.list()[0].support); })
      .def("check",
           [](Self self) { without_gil([&] { self.proof.problem.linear.watch.check(); }); })
      .def("record", &CutOracle::record)
      .def("cut_at",
           [](Self self, const Indices& support) {
             return cut_arrays(without_gil([&] { return self.cut_at(support); }));
           })
      .def("cut_at_relaxation", [](Self self) {
        return cut_arrays(without_gil([&] { return self.cut_at_relaxation(); }));
      });
}

}  // namespace bregman::bindings
