// Every fit is a batch of models over segments of the rows. A single fit is a batch of one.
#pragma once

#include "bindings/session.hpp"
#include "bregman/base/buffer.hpp"
#include "bregman/data/design.hpp"

namespace bregman::bindings {

// One model's results: named runs of numbers. A name that is added again is appended to.
class Record {
 public:
  void add(const char* name, Values values) {
    values_.insert(values_.end(), values.begin(), values.end());
    fields_.emplace_back(name, length(values));
  }
  void add(const char* name, double value) { add(name, Values(&value, 1)); }
  void add(const char* name, IndexSpan indices) {
    values_.insert(values_.end(), indices.begin(), indices.end());
    fields_.emplace_back(name, length(indices));
  }
  template <class Derived>
  void add(const char* name, const Eigen::PlainObjectBase<Derived>& values) {
    add(name, Values(values.data(), values.size()));
  }
  // Rows of a table, each a struct of doubles.
  template <class Row>
  void add_table(const char* name, const std::vector<Row>& rows) {
    const auto* numbers = reinterpret_cast<const double*>(rows.data());
    add(name, Values(numbers, rows.size() * sizeof(Row) / sizeof(double)));
  }
  // A compact record keeps only the columns in which the design has entries, and lists them as
  // "columns". The design must stay as it is until the last add_model.
  void add_center(const Design& design);
  void add_model(const Coefficients& model);
  void add_curve(const Curve& curve) {
    add("knots", curve.x);
    add("values", curve.y);
    add("knot_counts", double(curve.x.size()));
  }

 private:
  friend class Batch;
  void add_rows(const char* name, const Eigen::Ref<const Matrix>& by_feature);

  bool is_compact_ = false;
  IndexSpan stored_;
  std::vector<double> values_;
  std::vector<std::pair<const char*, Index>> fields_;
};

class Batch {
 public:
  static constexpr Index kMostThreads = 1024;  // more would only exhaust the system's stacks

  // `segments` is a bregman._engine.task.Segments.
  Batch(Arguments& arguments, py::handle segments, Index rows);

  // Calls fit(workspace, rows, watch, record) for every segment, the largest first. Each thread
  // has one workspace. Returns the arguments of bregman._engine.records.Records.
  template <class Workspace, class FitOne>
  py::tuple run(FitOne fit) {
    return run_with([&] {
      return [&, workspace = std::make_shared<Workspace>()](IndexSpan rows, Record& record) {
        fit(*workspace, rows, session.watch(), record);
      };
    });
  }

  Index size() const { return length(offsets_) - 1; }
  Index threads;
  Session session;
  std::atomic<double> objective = kNaN, bound = kNaN;  // of a search, for the progress bar

 private:
  using Worker = std::function<void(IndexSpan, Record&)>;
  py::tuple run_with(const std::function<Worker()>& make_worker);
  static py::dict gather(std::vector<Record>& records);
  IndexSpan rows_of(Index segment, Buffer<Index>& spare) const;

  IndexSpan rows_, offsets_;  // no rows stand for all of them, in order
  bool compact_;
  std::atomic<Index> finished_ = 0;
};

}  // namespace bregman::bindings
