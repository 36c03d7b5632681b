#include "bindings/batch.hpp"

#include <numeric>

#include "bregman/base/parallel.hpp"

namespace bregman::bindings {

void Record::add_center(const Design& design) {
  stored_ = design.seen();
  if (is_compact_) add("columns", stored_);
  add_rows("center", design.center());
}

void Record::add_model(const Coefficients& model) {
  add_rows("coef", model.weights);
  add("intercept", model.intercept);
}

void Record::add_rows(const char* name, const Eigen::Ref<const Matrix>& by_feature) {
  if (!is_compact_) return add(name, Values(by_feature.data(), by_feature.size()));
  for (Index c = 0; c < by_feature.cols(); ++c) {
    for (const Index feature : stored_) values_.push_back(by_feature(feature, c));
  }
  fields_.emplace_back(name, by_feature.cols() * length(stored_));
}

Batch::Batch(Arguments& arguments, py::handle segments, Index rows)
    : threads(std::clamp<Index>(segments.attr("threads").cast<Index>(), 1, kMostThreads)),
      session([this, progress = py::object(segments.attr("progress"))] {
        if (!progress.is_none()) progress(finished_.load(), objective.load(), bound.load());
      }),
      compact_(segments.attr("compact").cast<bool>()) {
  const py::object given = segments.attr("rows");
  if (!given.is_none()) rows_ = arguments.indices(given, 0, rows);
  offsets_ = arguments.offsets(segments.attr("offsets"), given.is_none() ? rows : length(rows_));
}

IndexSpan Batch::rows_of(Index segment, Buffer<Index>& spare) const {
  const Index first = offsets_[segment], count = offsets_[segment + 1] - first;
  if (!rows_.empty()) return rows_.subspan(first, count);
  spare.reserve(count);
  std::iota(spare.data(), spare.data() + count, first);
  return {spare.data(), static_cast<std::size_t>(count)};
}

py::tuple Batch::run_with(const std::function<Worker()>& make_worker) {
  std::vector<Record> records(size());
  std::vector<std::string> errors(size());
  session.run([&] {
    // Starting with the largest leaves only small models to even out the threads at the end.
    Indices order = first_indices(size());
    std::ranges::stable_sort(order, {}, [&](Index s) { return offsets_[s] - offsets_[s + 1]; });
    std::atomic<Index> next = 0;
    run_on_threads(std::min(threads, size()), session.watch(), [&](Index) {
      const Worker worker = make_worker();
      Record record;
      record.is_compact_ = compact_;
      Buffer<Index> spare;
      for (Index turn = next++; turn < size(); turn = next++) {
        session.watch().check();
        const Index segment = order[turn];
        record.values_.clear();
        record.fields_.clear();
        try {
          worker(rows_of(segment, spare), record);
          records[segment] = record;
        } catch (const InputError& error) {
          errors[segment] = error.what();
        } catch (const std::bad_alloc&) {
          if (size() == 1) throw;
          errors[segment] = "There is not enough memory for this model.";
        }
        ++finished_;
      }
    });
  });
  py::dict failures;
  for (Index s = 0; s < size(); ++s) {
    if (!errors[s].empty()) failures[py::int_(s)] = errors[s];
  }
  return py::make_tuple(size(), gather(records), failures, session.stopped_by());
}

// Each name becomes a pair: every model's values end to end, and the offset of each model's.
py::dict Batch::gather(std::vector<Record>& records) {
  struct Joined {
    std::string_view name;
    py::array_t<Index> offsets;
    Index* offset;
    double* next = nullptr;
  };
  std::vector<Joined> fields;
  const auto field_named = [&](std::string_view name) -> Joined& {
    const auto found = std::ranges::find(fields, name, &Joined::name);
    if (found != fields.end()) return *found;
    py::array_t<Index> offsets(length(records) + 1);
    std::fill_n(offsets.mutable_data(), offsets.size(), 0);
    return fields.emplace_back(Joined{name, offsets, offsets.mutable_data()});
  };
  for (Index s = 0; s < length(records); ++s) {
    for (const auto& [name, count] : records[s].fields_) field_named(name).offset[s + 1] += count;
  }
  py::dict gathered;
  for (Joined& field : fields) {
    std::partial_sum(field.offset, field.offset + length(records) + 1, field.offset);
    py::array_t<double> values(field.offset[length(records)]);
    field.next = values.mutable_data();
    gathered[py::str(field.name)] = py::make_tuple(values, field.offsets);
  }
  for (Record& record : records) {
    const double* from = record.values_.data();
    for (const auto& [name, count] : record.fields_) {
      Joined& field = field_named(name);
      field.next = std::copy_n(from, count, field.next);
      from += count;
    }
    record = {};
  }
  return gathered;
}

}  // namespace bregman::bindings
