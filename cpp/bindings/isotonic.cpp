#include "bindings/batch.hpp"
#include "bregman/isotonic/regression.hpp"

namespace bregman::bindings {
namespace {

IsotonicSettings isotonic_settings(const py::dict& given) {
  const auto number = [&](const char* name) { return given[name].cast<double>(); };
  const SlopeConstraints limits{number("min_slope"), number("max_slope"), number("y_min"),
                                number("y_max")};
  require(limits.min_slope >= 0 && limits.min_slope <= limits.max_slope,
          "Slopes must satisfy 0 <= min_slope <= max_slope.");
  require(limits.low <= limits.high && limits.low < 1e150 && limits.high > -1e150,
          "y_min must be at most y_max, and neither may exclude every value within 1e150.");
  return {limits, choice<Direction>(given["direction"], {"increasing", "decreasing", "auto"})};
}

py::array_t<double> isotonic_sorted(py::handle y, py::handle x, py::handle sample_weight,
                                    const py::dict& given) {
  Arguments arguments;
  const Values targets = arguments.vector<double>(y);
  const Values positions = arguments.optional_values(x, length(targets));
  const Weights weights{arguments.optional_values(sample_weight, length(targets))};
  const IsotonicSettings settings = isotonic_settings(given);
  py::array_t<double> fit(length(targets));
  double* out = fit.mutable_data();
  Session session;
  session.run_or_raise([&] {
    IsotonicRegression().fit_sorted(positions, targets, weights, settings, out, session.watch());
  });
  return fit;
}

py::tuple fit_isotonic(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const Values x = arguments.vector<double>(task.attr("X"));
  const Values y = arguments.vector<double>(task.attr("y"), length(x));
  const Weights weights{arguments.optional_values(task.attr("sample_weight"), length(x))};
  const IsotonicSettings settings = isotonic_settings(given);
  return Batch(arguments, segments, length(x))
      .run<IsotonicRegression>([&](auto& solver, IndexSpan rows, Watch watch, Record& record) {
        const auto& result = solver.fit(x, y, weights, rows, settings, watch);
        record.add_curve(result.curve);
        record.add("increasing", double(result.increasing));
      });
}

}  // namespace

void bind_isotonic(py::module_& module) {
  module.def("isotonic_sorted", isotonic_sorted);
  module.def("fit_isotonic", fit_isotonic);
}

}  // namespace bregman::bindings
