#include "bregman/subset/bounds/planned/certifier.hpp"

namespace bregman {
namespace {

// For each row, in multiplications of single precision.
double pass_work(const LinearProblem& linear, Index columns) {
  constexpr double kLossCost = 30;
  return double(linear.loss.free_width()) * (2 * double(columns) + kLossCost);
}

// A metric only steers, so the first that a claim measures may come from part of the rows.
Index first_thinning(const LinearProblem& linear, const Probe& probe) {
  constexpr Index kRowsPerColumn = 60;  // then its curvature is mostly right to within a quarter
  constexpr Index kMostThinning = 8;    // beyond which rare indicators are missed
  const Index enough = kRowsPerColumn * length(probe.columns);
  return std::clamp<Index>(linear.design.rows() / enough, 1, kMostThinning);
}

// Most claims are decided within three passes. The others rent the old metric until they have paid
// about half the price of a new one.
Index passes_between_measurements(const LinearProblem& linear, Index columns) {
  constexpr double kUsualPasses = 3;
  return Index(kUsualPasses + hessian_passes(linear, columns) / 2);
}

// Claims that share a pass share the reading of its rows, but cannot learn from each other.
Index claims_at_once(const Tiles& tiles) {
  constexpr double kCachedBytes = 4 << 20;
  constexpr Index kFromCache = 3, kFromMemory = 12;
  return tiles.bytes() < kCachedBytes ? kFromCache : kFromMemory;
}

}  // namespace

double hessian_passes(const LinearProblem& linear, Index columns) {
  constexpr double kScalingCost = 3, kFactoringCost = 4;  // against a product in single precision
  const auto size = double(columns * linear.loss.free_width());
  const double products =
      double(linear.loss.pairs() * columns) * (double(columns) / 2 + kScalingCost);
  const double factoring = kFactoringCost * std::pow(size, 3) / 6 / double(linear.design.rows());
  return (products + factoring) / pass_work(linear, columns);
}

void Certifier::begin(const SubsetProblem& problem, Claim& claim, Slot& slot) {
  slot.claim = &claim;
  slot.passes = 0;
  slot.has_measured = false;
  slot.descent.start(problem, claim.region, *hindsight_);
  const Index columns = length(slot.descent.probe.columns);
  slot.next_measurement = passes_between_measurements(problem.linear, columns);
}

void Certifier::measure(const LinearProblem& linear, const Tiles& tiles, Slot& slot) {
  const Probe& probe = slot.descent.probe;
  slot.descent.measure(tiles, slot.has_measured ? 1 : first_thinning(linear, probe));
  slot.has_measured = true;
  slot.next_measurement += passes_between_measurements(linear, length(probe.columns));
}

void Certifier::conclude(Slot& slot, Claim::Verdict verdict, double optimum) {
  slot.claim->verdict = verdict;
  slot.claim->optimum = optimum;
  slot.descent.teach(*hindsight_);
}

// Reads the pass that was just made, and prepares the next if one is needed.
bool Certifier::is_decided(const Proof& proof, const Tiles& tiles, Slot& slot) {
  // Beyond these, C is too large for single precision, or the bound is not worth more.
  constexpr Index kMostPasses = 40, kPassesForAccuracy = 10;
  // What a refuted claim may have left to fall.
  constexpr double kOfShortfall = 0.2, kOfCutoff = 1e-3;
  Claim& claim = *slot.claim;
  Descent& descent = slot.descent;
  const double cutoff = proof.incumbents.cutoff();
  ++slot.passes;
  const bool improved = descent.absorb();
  const double objective = descent.objective() + claim.region.charge - claim.region.refund;
  if (improved) {
    const double bound = bound_.evaluate(proof.problem, tiles, claim.region, descent.probe);
    claim.bound = std::max(claim.bound, bound);
  }
  if (objective == kInfinity) return true;
  if (claim.bound >= cutoff) {
    conclude(slot, Claim::kCertified, objective - descent.advance());
    return true;
  }
  if (slot.passes == kMostPasses) return true;
  if (claim.accuracy > 0) {
    const bool is_accurate = objective - claim.bound <= claim.accuracy * objective;
    if (is_accurate || slot.passes == kPassesForAccuracy) return true;
  }
  if (improved && slot.passes >= slot.next_measurement) measure(proof.problem.linear, tiles, slot);
  const double fall = descent.advance();

  // One that is this close would never be certified here, and its parts have more room. They are
  // planned on its optimum, so it goes on until that is roughly known.
  const bool is_refuted =
      claim.accuracy == 0 && improved && objective - 2 * bound_.margin() < cutoff;
  const bool is_settled = fall <= kOfShortfall * (cutoff - objective) + kOfCutoff * cutoff;
  if (!is_refuted || !(is_settled || slot.passes >= kPassesForAccuracy)) return false;
  conclude(slot, Claim::kRefuted, objective - fall);
  return true;
}

double Certifier::run(const Proof& proof, const Tiles& tiles, std::span<Claim> claims) {
  constexpr double kMostEntries = 2e6;   // of their metrics together
  constexpr double kSpeedOfSingles = 3;  // against the multiplications that the tree counts
  const LinearProblem& linear = proof.problem.linear;
  const auto entries_of = [](const Slot& slot) {
    return std::pow(double(slot.descent.probe.weights.size()), 2);
  };
  const Index at_once = claims_at_once(tiles);
  double work = 0, entries = 0;
  Index active = 0, next = 0;
  while (active > 0 || next < length(claims)) {
    for (; active < at_once && entries < kMostEntries && next < length(claims); ++active) {
      if (active == length(slots_)) slots_.push_back(std::make_unique<Slot>());
      begin(proof.problem, claims[next++], *slots_[active]);
      entries += entries_of(*slots_[active]);
    }
    probes_.clear();
    for (Index s = 0; s < active; ++s) probes_.push_back(&slots_[s]->descent.probe);
    tiles.evaluate(probes_);
    for (Index s = active - 1; s >= 0; --s) {
      work += pass_work(linear, length(slots_[s]->descent.probe.columns));
      if (!is_decided(proof, tiles, *slots_[s])) continue;
      entries -= entries_of(*slots_[s]);
      --active;
      std::swap(slots_[s], slots_[active]);
    }
  }
  return work * double(linear.design.rows()) / kSpeedOfSingles;
}

}  // namespace bregman
