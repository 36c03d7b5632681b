#include <numeric>

#include "bindings/linear.hpp"
#include "bregman/pooling/departure.hpp"

namespace bregman::bindings {
namespace {

py::tuple measure_columns(py::handle given_task) {
  Arguments arguments;
  const Task task(arguments, given_task);
  Dataset data;
  Session session;
  session.run_or_raise(
      [&] { data.assign(task, first_indices(task.features.rows), session.watch()); });
  return py::make_tuple(to_array(data.design().center()), to_array(data.design().inverse_scale()));
}

SharedModel shared_model(Arguments& arguments, const py::dict& given,
                         const LinearRequest& request) {
  const Task& task = request.task;
  const Index columns = task.features.columns, classes = length(task.labels.class_weight);
  const Index scores = classes > 2 ? classes : 1;
  const auto matrix = [&](const char* name, Index width) {
    const Values values = arguments.vector<double>(given[name], columns * width);
    return Eigen::Map<const Matrix>(values.data(), columns, width);
  };
  Vector signs = Vector::Zero(columns);
  std::ranges::copy(request.signs, signs.data());
  SharedModel shared{matrix("weights", scores), matrix("spread", 1), signs,
                     given["common"].cast<Index>(), given["tolerance"].cast<double>()};
  require(shared.common > 0 && shared.common <= columns, "common is out of range.");
  return shared;
}

void add_totals(const RoundTotals& totals, Record& record) {
  record.add("departure", totals.departure);
  record.add("schur", totals.schur);
  record.add("rare_schur", totals.rare_schur);
  record.add("squares", totals.squares);
  record.add("freedom", totals.freedom);
  record.add("information", totals.information);
  record.add("noise", totals.noise);
  record.add("expected_noise", totals.expected_noise);
}

// One round. Each "model" of the batch is a block, and its "rows" are segments. `last` holds the
// last round's departures, and `last_offsets` where each segment's starts.
py::tuple improve_departures(py::handle given_task, py::handle blocks, const py::dict& given,
                             py::handle last, py::handle last_offsets) {
  struct Workspace {
    Indices rows;
    Sample sample;
    DepartureSolver solver;
  };
  Arguments arguments;
  const LinearRequest request(arguments, given_task, given);
  const Task& task = request.task;
  const SharedModel shared = shared_model(arguments, given, request);
  const Weights counts{arguments.optional_values(given["counts"], task.features.rows)};
  const IndexSpan offsets = arguments.offsets(given["offsets"], task.features.rows);
  const Values starts = arguments.vector<double>(last);
  const IndexSpan start_offsets = arguments.offsets(last_offsets, length(starts));
  require(length(start_offsets) == length(offsets), "Arrays have inconsistent lengths.");
  Labels labels = task.labels;
  labels.keep_absent = true;

  const auto improve = [&](Workspace& work, Index s, Watch watch, RoundTotals& totals) {
    work.rows.resize(offsets[s + 1] - offsets[s]);
    std::iota(work.rows.begin(), work.rows.end(), offsets[s]);
    work.sample.assign(work.rows, task.weights, task.has_labels() ? &labels : nullptr, task.target);
    const std::unique_ptr<Loss> loss = Loss::make(work.sample, request.loss);
    work.solver.assign(task.features, work.sample, *loss, shared, watch);
    work.solver.improve(starts.subspan(start_offsets[s], start_offsets[s + 1] - start_offsets[s]));
    work.solver.add_to(totals, counts);
  };
  return Batch(arguments, blocks, length(offsets) - 1)
      .run<Workspace>([&](Workspace& work, IndexSpan segments, Watch watch, Record& record) {
        RoundTotals totals(shared);
        for (const Index s : segments) {
          if (offsets[s] == offsets[s + 1]) {
            record.add("column_counts", 0.0);
            continue;
          }
          watch.check();
          improve(work, s, watch, totals);
          record.add("column_counts", double(work.solver.columns().size()));
          record.add("columns", work.solver.columns());
          record.add("departures", work.solver.departure());
        }
        add_totals(totals, record);
      });
}

}  // namespace

void bind_pooling(py::module_& module) {
  module.def("measure_columns", measure_columns);
  module.def("improve_departures", improve_departures);
}

}  // namespace bregman::bindings
