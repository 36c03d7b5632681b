// Once Python shuts down, a thread of ours that asked for the GIL would use a dead interpreter. So
// an exit handler closes the way into Python, and waits for those inside. Python itself puts a
// daemon thread to sleep if it returns from the core too late.
#include "bindings/session.hpp"

namespace bregman::bindings {
namespace {

// Callbacks notice a stop within a few polls. This only bounds the wait for one that is stuck.
constexpr double kLongestWaitAtExit = 5;

std::atomic<bool> exiting = false;
std::thread::id exiting_thread;  // written before `exiting`
std::atomic<int> threads_in_python = 0;

class Counted {
 public:
  explicit Counted(std::atomic<int>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<int>& count_;
};

void close_python() {
  exiting_thread = std::this_thread::get_id();
  exiting = true;
  const py::gil_scoped_release released;
  const double deadline = seconds_now() + kLongestWaitAtExit;
  while (threads_in_python > 0 && seconds_now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

// Counting comes before the test, so that close_python either sees this thread or is seen by it.
bool Session::try_python(const std::function<void()>& body) {
  const Counted inside(threads_in_python);
  if (exiting && owner_ != exiting_thread) return false;
  const py::gil_scoped_acquire acquire;
  try {
    body();
  } catch (const py::error_already_set& error) {
    if (!error_) error_ = error;
    interrupt_.request();
  }
  return true;
}

void Session::call_python(const std::function<void()>& body) {
  const Counted open(open_calls_);
  if (!try_python(body)) stop_for_exit();
}

// A solve that needs no Python carries on during the exit, since another handler may wait for it.
bool Session::poll() {
  const bool reached = try_python([&] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (show_progress_) show_progress_();
  });
  if (!reached && open_calls_ > 0) stop_for_exit();
  return false;  // any stop has been requested already
}

void Session::stop_for_exit() {
  stopped_for_exit_ = true;
  interrupt_.request();
}

py::object Session::stopped_by() const {
  if (stopped_for_exit_) return py::handle(PyExc_SystemExit)();
  return error_ ? error_->value() : py::none();
}

void Session::raise_if_stopped() const {
  const py::object error = stopped_by();
  if (error.is_none()) return;
  py::set_error(py::type::of(error), error);
  throw py::error_already_set();
}

void bind_session(py::module_&) {
  py::module_::import("atexit").attr("register")(py::cpp_function(close_python));
}

}  // namespace bregman::bindings
