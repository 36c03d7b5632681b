// What the bindings share that predict with a different model for each row.
#pragma once

#include "bindings/session.hpp"
#include "bregman/data/row_products.hpp"

namespace bregman::bindings {

// Fewer rows take less time than handing over the GIL and waiting to get it back.
inline constexpr Index kMostRowsWithGil = 256;

// A field of bregman._engine.records.Records: every model's values, end to end.
struct Field {
  Field(Arguments& arguments, const py::tuple& pair)
      : values(arguments.vector<double>(pair[0])),
        offsets(arguments.offsets(pair[1], length(values))) {}

  Index models() const { return length(offsets) - 1; }
  Values of(Index model) const {
    require(model < models(), "A model is missing.");
    return values.subspan(offsets[model], offsets[model + 1] - offsets[model]);
  }

  Values values;
  IndexSpan offsets;
};

// Fills `width` values for each row, by fill(run, model, values) for runs of rows that share a
// model. `owner` is None for one model.
template <class Fill>
py::array_t<double> for_each_run(Arguments& arguments, py::handle owner, Index models, Index rows,
                                 Index width, Fill fill) {
  require(models > 0, "There is no model to predict with.");
  const IndexSpan model_of =
      owner.is_none() ? IndexSpan() : arguments.indices(owner, 0, models, rows);
  py::array_t<double> result(rows * width);
  double* out = result.mutable_data();
  Session session;
  const auto loop = [&] {
    for (Index first = 0, end = 0; first < rows; first = end) {
      const Index model = model_of.empty() ? 0 : model_of[first];
      const Index limit = std::min(rows, (first / RowRun::kLongest + 1) * RowRun::kLongest);
      end = model_of.empty() ? limit : first + 1;
      while (end < limit && model_of[end] == model) ++end;
      fill(RowRun{first, end - first}, model, out + first * width);
      if (end % RowRun::kLongest == 0) session.watch().check();
    }
  };
  rows > kMostRowsWithGil ? session.run_or_raise(loop) : loop();
  return result;
}

}  // namespace bregman::bindings
