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
      const py::gil_scoped_release released;
      body();
    } catch (const Interrupted&) {
    }
  }

  template <class Body>
  void run_or_raise(Body&& body) {
    run(body);
    raise_if_stopped();
  }

  // The only way back into Python during run(), from any thread. An exception in body() stops the
  // session. So does the interpreter's exit, with SystemExit, which ends a daemon thread quietly.
  void call_python(const std::function<void()>& body);

  py::object stopped_by() const;

 private:
  bool poll();
  bool try_python(const std::function<void()>& body);
  void stop_for_exit();
  void raise_if_stopped() const;

  std::function<void()> show_progress_;
  Interrupt interrupt_;
  std::optional<py::error_already_set> error_;  // guarded by the GIL
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<int> open_calls_ = 0;
  std::atomic<bool> stopped_for_exit_ = false;
};

}  // namespace bregman::bindings
