// Stopping long solves: on the caller's request, or at a deadline.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "bregman/base/types.hpp"

namespace bregman {

// Thrown to unwind a solver. A search catches them and reports a status.
struct Interrupted {};
struct OutOfTime {};

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Shared by all the threads of one call. Only the thread that made it asks the caller whether to
// stop, because Python delivers signals to that thread alone.
class Interrupt {
 public:
  explicit Interrupt(std::function<bool()> should_stop) : should_stop_(std::move(should_stop)) {}

  bool requested(double now) {
    if (std::this_thread::get_id() == owner_ && now >= next_poll_ && !stopped_) {
      if (should_stop_()) stopped_ = true;
      next_poll_ = now + kPollSeconds;
    }
    return stopped_.load(std::memory_order_relaxed);
  }

  void request() { stopped_ = true; }

  static constexpr double kPollSeconds = 0.02;

 private:
  std::function<bool()> should_stop_;
  std::thread::id owner_ = std::this_thread::get_id();
  double next_poll_ = seconds_now() + kPollSeconds;
  std::atomic<bool> stopped_ = false;
};

// What a solver consults between steps. The default never stops.
struct Watch {
  Interrupt* interrupt = nullptr;
  double deadline = kInfinity;

  void check() const {
    if (interrupt == nullptr) return;
    const double now = seconds_now();
    if (interrupt->requested(now)) throw Interrupted{};
    if (now > deadline) throw OutOfTime{};
  }

  // For loops whose steps are too short to read the clock in each.
  void check_sometimes(Index step) const {
    if ((step & 0xffff) == 0xffff) check();
  }
};

}  // namespace bregman
