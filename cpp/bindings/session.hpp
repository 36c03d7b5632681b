#pragma once

#include "bindings/arrays.hpp"
#include "bregman/base/interrupt.hpp"

namespace bregman::bindings {

// One call into the solvers. It releases the GIL, and takes it back now and then to let Python
// handle signals and show progress. Whatever Python raises then stops the solvers.
class Session {
 public:
  explicit Session(std::function<void()> show_progress = {})
      : show_progress_(std::move(show_progress)), interrupt_([this] { return poll(); }) {}

  Watch watch() { return {&interrupt_}; }

  // Runs body() without the GIL. After an interruption, stopped_by() holds Python's exception.
  template <class Body>
  void run(Body&& body) {
    try {
      const py::gil_scoped_release release;
      body();
    } catch (const Interrupted&) {
    }
  }

  template <class Body>
  void run_or_raise(Body&& body) {
    run(body);
    if (stopped_by_) throw *stopped_by_;
  }

  // With the GIL held.
  void stop(const py::error_already_set& error) {
    if (!stopped_by_) stopped_by_ = error;
    interrupt_.request();
  }
  py::object stopped_by() const { return stopped_by_ ? stopped_by_->value() : py::none(); }

 private:
  bool poll() {
    const py::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (show_progress_) show_progress_();
    } catch (const py::error_already_set& error) {
      stop(error);
    }
    return stopped_by_.has_value();
  }

  std::function<void()> show_progress_;
  Interrupt interrupt_;
  std::optional<py::error_already_set> stopped_by_;
};

}  // namespace bregman::bindings
