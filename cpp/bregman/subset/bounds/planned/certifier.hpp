#pragma once

#include "bregman/subset/bounds/planned/descent.hpp"
#include "bregman/subset/bounds/planned/probe_bound.hpp"
#include "bregman/subset/bounds/source.hpp"

namespace bregman {

// A region that a model predicts to be above the cutoff, and what the rows say of that.
struct Claim {
  enum Verdict { kCertified, kRefuted, kUndecided };

  Region region;
  Index attempt = 1;    // one more than that of the refuted claim that it is a part of
  double accuracy = 0;  // if positive, the bound is raised this far even when the claim is false

  Verdict verdict = kUndecided;
  double bound = 0;
  double optimum = kNaN;  // as estimated when it was decided
};

// Descends on several claims in each pass over the rows. A claim is certified once its dual bound
// reaches the cutoff, and refuted once its objective falls below it.
class Certifier {
 public:
  // The claims from now on are by this model.
  void take_up(const QuadraticModel& model) { hindsight_.emplace(model.hessian); }
  // Returns the multiplications spent.
  double run(const Proof& proof, const Tiles& tiles, std::span<Claim> claims);

 private:
  struct Slot {
    Claim* claim = nullptr;
    Descent descent;
    Index passes = 0, next_measurement = 0;
    bool has_measured = false;
  };

  void begin(const SubsetProblem& problem, Claim& claim, Slot& slot);
  static void measure(const LinearProblem& linear, const Tiles& tiles, Slot& slot);
  void conclude(Slot& slot, Claim::Verdict verdict, double optimum);
  bool is_decided(const Proof& proof, const Tiles& tiles, Slot& slot);

  std::vector<std::unique_ptr<Slot>> slots_;  // those in use come first
  std::vector<Probe*> probes_;
  ProbeBound bound_;
  std::optional<Hindsight> hindsight_;
};

// What a Hessian on some columns costs, in passes over them.
double hessian_passes(const LinearProblem& linear, Index columns);

}  // namespace bregman
