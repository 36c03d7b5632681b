#include "bregman/additive/terms.hpp"

#include "bregman/additive/resolution.hpp"
#include "bregman/additive/scales.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

constexpr double kLargestValue = 1e305;  // the distance between two knots must not overflow

Indices with_mass(const Vector& mass) {
  Indices slots = first_indices(mass.size());
  std::erase_if(slots, [&](Index slot) { return mass[slot] == 0; });
  return slots;
}

// Where it costs little, Newton steps go to the last digits and leave no trace of the path taken,
// so that weights and repeated rows give one model.
void settle_if_small(const LinearProblem& problem, LinearSolver& solver, Fit& fit) {
  constexpr Index kFewRows = 100, kFewWeights = 1000;
  if (problem.design.rows() > kFewRows || fit.weights.size() > kFewWeights) return;
  const LinearSettings closest{LinearMethod::kNewton, LinearSettings::kLeastTolerance};
  solver.solve(problem, closest, fit);
  solver.solve(problem, closest, fit);  // that gap fixes five digits, and a step more doubles them
}

// Near enough to choose bins and scales by.
void solve_roughly(const LinearProblem& problem, LinearSolver& solver, Fit& fit) {
  constexpr double kRough = 1e-4;
  solver.solve(problem, {.tolerance = kRough}, fit);
  settle_if_small(problem, solver, fit);
}

// Two views of a variable agree on a direction if one shows it and the other does not deny it.
Index agreed_direction(Trend first, Trend second) {
  if (first == Trend::kFlat) first = second;
  const bool agreed = first != Trend::kBothWays && (second == first || second == Trend::kFlat);
  return agreed ? Index(first) : 0;
}

}  // namespace

AdditiveTerms::AdditiveTerms(const AdditivePlan& plan, const Features& features,
                             const LinearProblem& problem, BinnedDesign& design)
    : plan_(plan),
      features_(features),
      sample_(problem.sample),
      design_(design),
      watch_(problem.watch),
      rows_(problem.loss.repeats().sum()),
      importance_(importance_of(sample_)),
      terms_(plan.variables.size()) {
  const Index pieces = pieces_for(plan, sample_, rows_);
  Sorter sorter;
  for (Index v = 0; v < count(); ++v) {
    if (plan.variables[v].excluded) continue;
    watch_.check();
    const Vector x = read(v);
    terms_[v].direction = plan.variables[v].direction;
    place_edges(v, x, pieces, sorter);
    encode(v, x, true);
  }
  design_.lay_out(sample_);
}

Bins AdditiveTerms::bins(Index v) const {
  return {plan_.variables[v].form, terms_[v].edges, plan_.variables[v].special};
}

Vector AdditiveTerms::read(Index v) const {
  Vector x(sample_.size());
  const Indices& rows = sample_.rows;
  const auto row_of = [&](Index i) { return rows[i] == Sample::kPadding ? rows[0] : rows[i]; };
  read_column(features_, v, row_of, {x.data(), rows.size()});
  return x;
}

// Values that are equal but for a few roundings, in the precision that they came in, are one value.
double AdditiveTerms::blur_of(Index v) const {
  constexpr double kRoundings = 4, kMost = 1e-6;  // half precision has few enough values as it is
  if (plan_.variables[v].form == Form::kLevels) return 0;
  const bool single = std::holds_alternative<DenseInput<float>>(features_.matrix);
  const double of_matrix = single ? std::numeric_limits<float>::epsilon() : kEpsilon;
  const double epsilon = features_.epsilons.empty() ? of_matrix : features_.epsilons[v];
  return std::min(kRoundings * epsilon, kMost);
}

void AdditiveTerms::place_edges(Index v, const Vector& x, Index pieces, Sorter& sorter) {
  const VariablePlan& given = plan_.variables[v];
  std::vector<double>& edges = terms_[v].edges;
  if (given.edges) {
    edges.assign(given.edges->begin(), given.edges->end());
  } else {
    const auto is_ordinary = [of = bins(v)](double value) { return of.is_ordinary(value); };
    const Vector importance = x.unaryExpr(is_ordinary).select(importance_, 0.0);
    const Distribution distribution = Distribution::of(x, importance, blur_of(v), sorter, watch_);
    edges = given.form == Form::kCurve   ? place_knots(distribution, pieces)
            : given.form == Form::kSteps ? place_cuts(distribution, pieces)
                                         : distribution.values;
  }
  if (!edges.empty() && std::max(-edges.front(), edges.back()) > kLargestValue) {
    throw ColumnError(v, "has values too large (beyond 1e305)");
  }
  if (bins(v).slots() > BinnedColumn::kMostSlots) {
    throw ColumnError(v, "has over 65,000 levels or knots");
  }
}

void AdditiveTerms::encode(Index v, const Vector& x, bool with_trend) {
  BinnedVariable& variable = design_.variable(v);
  variable.column = BinnedColumn(bins(v), x);
  terms_[v].mass = variable.column.sums(sample_.weight);
  variable.basis = Basis(bins(v), terms_[v].mass, with_trend);
}

void AdditiveTerms::refine(const LinearProblem& unpenalised, LinearSolver& solver) {
  constexpr double kPilotC = 0.7;  // strong, so that cuts follow little noise
  if (!plan_.stepped && !plan_.choose_directions) return;
  const Indices given_signs = signs();
  const LinearProblem problem{design_, sample_, unpenalised.loss, Penalty(kPilotC, given_signs),
                              watch_};
  Fit fit;
  fit.start(problem, design_.varying_columns());
  adapt_scales(problem, solver, fit);
  solve_roughly(problem, solver, fit);
  const Pilot pilot(problem, design_, fit);
  if (plan_.choose_directions) choose_directions(pilot);
  if (plan_.stepped) merge_bins(pilot);
}

void AdditiveTerms::choose_directions(const Pilot& pilot) {
  for (Index v = 0; v < count(); ++v) {
    if (terms_[v].direction != 0 || design_.variable(v).basis.ordered() == 0) continue;
    watch_.check();
    const Indices ordinary = first_indices(bins(v).ordinary());
    terms_[v].direction = agreed_direction(clear_trend(pilot.alone(v).reordered(ordinary)),
                                           clear_trend(pilot.beside_others(v).reordered(ordinary)));
  }
}

void AdditiveTerms::merge_bins(const Pilot& pilot) {
  // A variable that the others explain has no fitted effect, but may stand in for them in a subset.
  constexpr double kShareAlone = 0.002;
  for (Index v = 0; v < count(); ++v) {
    if (design_.variable(v).basis.width() == 0) continue;
    watch_.check();
    Profile profiles[] = {pilot.fitted(v), pilot.alone(v)};
    profiles[1].pull *= std::sqrt(kShareAlone);
    if (plan_.variables[v].form == Form::kLevels) {
      const double evidence =
          std::max(pilot.alone(v).explained(), pilot.beside_others(v).explained());
      merge_levels(v, profiles, evidence);
    } else {
      merge_intervals(v, profiles);
    }
    // Learning the scale afresh would take the luck of the chosen cuts for signal.
    Basis& basis = design_.variable(v).basis;
    basis.rescale(Vector::Constant(basis.width(), terms_[v].scale));
  }
  design_.lay_out(sample_);
}

void AdditiveTerms::merge_intervals(Index v, std::span<const Profile> profiles) {
  Term& term = terms_[v];
  if (!plan_.variables[v].edges) {
    std::vector<double> cuts;
    const Vector mass = term.mass.head(bins(v).ordinary());
    const PartitionRules rules = card_rules(profiles[0], sample_, rows_);
    for (const Index start : best_partition(profiles, mass, rules)) {
      cuts.push_back(term.edges[start - 1]);
    }
    term.edges = cuts;
  }
  encode(v, read(v), false);
}

// Levels are merged in the order of their fitted effects, which several scores do not have. A few
// groups keep nearly all that noise gains on many levels. So those stay in one group unless their
// `evidence`, a chi-squared, meets Akaike's criterion, and are then charged for that gain.
void AdditiveTerms::merge_levels(Index v, std::span<const Profile> profiles, double evidence) {
  constexpr Index kMostFineBins = 256;  // the partition's time and memory are quadratic in them
  if (profiles[0].pull.cols() > 1) return;
  Term& term = terms_[v];
  Indices order = with_mass(term.mass);
  const Vector effect = profiles[0].pull.col(0).cwiseQuotient(
      profiles[0].curvature.cwiseMax(std::numeric_limits<double>::min()));
  std::ranges::stable_sort(order, {}, [&](Index slot) { return float(effect[slot]); });

  const Index levels = length(order), fine_bins = std::min(levels, kMostFineBins);
  const auto fine_bin_of = [&](Index rank) { return rank * fine_bins / levels; };
  const auto pooled = [&](const auto& by_slot) {
    Vector sums = Vector::Zero(fine_bins);
    for (Index rank = 0; rank < levels; ++rank) sums[fine_bin_of(rank)] += by_slot(order[rank], 0);
    return sums;
  };
  std::vector<Profile> fine;
  for (const Profile& profile : profiles) {
    fine.push_back({pooled(profile.pull), pooled(profile.curvature)});
  }
  const PartitionRules rules = card_rules(fine[0], sample_, rows_);
  const bool is_noise = levels > kMostCardBins && evidence < 2 * double(levels - 1);
  const Indices starts = is_noise ? Indices() : best_partition(fine, pooled(term.mass), rules);

  Indices group_of(term.mass.size());
  for (Index rank = 0; rank < levels; ++rank) {
    group_of[order[rank]] = std::ranges::upper_bound(starts, fine_bin_of(rank)) - starts.begin();
  }
  design_.variable(v).basis = Basis(bins(v), term.mass, false, group_of);
  // Noise gains a half for each level. The groups' own charge covers that for two levels each.
  term.spent = double(std::max<Index>(0, levels - 2 * kMostCardBins)) / 2;
}

std::vector<double> AdditiveTerms::spent_parameters() const {
  std::vector<double> spent;
  for (const Term& term : terms_) spent.push_back(term.spent);
  return spent;
}

void AdditiveTerms::adapt_scales(const LinearProblem& problem, LinearSolver& solver, Fit& fit) {
  constexpr Index kWidest = 256;  // a category of more levels keeps its scale, which costs nothing
  if (!problem.penalty.has_ridge()) return;
  solve_roughly(problem, solver, fit);
  const RowModel rows(problem, fit.loss);
  const Matrix curvature = rows.curvature;
  VariableFit own{{}, {}, problem.penalty.C(), rows.dispersion, problem.loss.free_width()};
  for (Index v = 0; v < count(); ++v) {
    Basis& basis = design_.variable(v).basis;
    if (basis.width() == 0 || basis.width() > kWidest) continue;
    auto weights = fit.weights.middleRows(design_.first_column(v), basis.width());
    const IndexSpan columns =
        IndexSpan(fit.columns).subspan(design_.first_column(v), basis.width());
    design_.products(columns, columns, curvature, own.products, watch_);
    own.weights = weights;
    const Vector factors = adapted_scales(own, watch_);
    terms_[v].scale = std::exp(factors.array().log().mean());
    basis.rescale(factors);
    weights.array().colwise() /= factors.array();
  }
  design_.lay_out(sample_);
  fit.evaluate(problem);
  settle_if_small(problem, solver, fit);
}

Indices AdditiveTerms::signs() const {
  Indices signs(design_.features(), 0);
  for (Index v = 0; v < count(); ++v) {
    std::fill_n(signs.begin() + (design_.first_column(v) - 1), design_.variable(v).basis.ordered(),
                direction(v));
  }
  return signs;
}

Indices AdditiveTerms::variable_of() const {
  Indices variables;
  for (Index v = 0; v < count(); ++v) {
    variables.insert(variables.end(), design_.variable(v).basis.width(), v);
  }
  return variables;
}

Matrix AdditiveTerms::effects(Index v, const Matrix& weights) const {
  const Basis& basis = design_.variable(v).basis;
  Matrix values = basis.expand(weights.middleRows(design_.first_column(v) - 1, basis.width()));
  for (Index slot = bins(v).ordinary(); slot < basis.slots(); ++slot) {
    if (terms_[v].mass[slot] == 0) values.row(slot).setZero();
  }
  return values;
}

}  // namespace bregman
