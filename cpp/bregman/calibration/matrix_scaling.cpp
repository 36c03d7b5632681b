#include "bregman/calibration/matrix_scaling.hpp"

#include "bregman/numerics/line_search.hpp"

namespace bregman {
namespace {

// These are our own choices, made on held-out scores of four kinds of model on fifteen tables.
constexpr double kRidges[] = {1000, 300, 100, 30, 10, 3};
// Shares of the ridge. A root spans 0 to 1, where a level spans about a dozen units.
constexpr double kInterceptRidge = 0.1, kOwnRidge = 0.5, kRootRidge = 1.0 / (12 * 12);
// One Newton step understates what leaving a row out would do to a nearly separable sample, so
// this share of the estimated overfitting is added again.
constexpr double kOverfittingDoubt = 0.25;
// With this much loss for each effective weight, no single row has much leverage.
constexpr double kAmpleLossPerWeight = 10;
// A fit's vote falls by a factor e for this much summed log loss. Hedging beat choosing.
constexpr double kRidgeVoteScale = 7;
constexpr double kHopelessCriterion = 3 * kRidgeVoteScale;

// The bend is one number, so this many scores are enough to choose it, or this many rows.
constexpr Index kScoresForBend = 1 << 18, kRowsForBend = 1024;
// On the fall in summed log loss that a step promises: far below the noise of the weights, which is
// half a unit for each.
constexpr double kTolerancePerWeight = 1e-2;
constexpr int kMostDescentSteps = 100;
constexpr double kDescentFlatness = 0.9;  // of the line search: a loose one suits L-BFGS

// A row costs the square of this for each class, so the full matrix gives way to a few rivals, and
// then to each class's own scores.
Index sources_for(Index classes) {
  if (classes <= 32) return std::min<Index>(classes, 12);
  return classes <= 128 ? 6 : 1;
}

// x' inverse(L L') x for each row of a tile, given U = inverse(L').
void tile_reaches(ColumnBlock x, Index rows, const Matrix& upper, double* out) {
  for (Index i = 0; i < rows; i += Pack::kSize) {
    Pack squares = 0.0;
    for (Index j = 0; j < x.count; ++j) {
      Pack image = 0.0;
      for (Index k = 0; k <= j; ++k) image = fused(upper(k, j), Pack::load(x[k] + i), image);
      squares = fused(image, image, squares);
    }
    squares.store(out + i);
  }
}

// Replaces a tile's log-weights by probabilities, and returns its summed log loss.
double softmax_loss(const ClassSample::Part& part, ClassTile log_weights) {
  double loss = 0, log_totals[kTileRows];
  for (Index i = 0; i < length(part.labels); ++i) {
    loss -= part.weight[i] * log_weights(i, part.labels[i]);
  }
  normalize_rows(log_weights, log_totals);
  return loss + part.weight.dot(Vector::Map(log_totals, part.weight.size()));
}

void subtract_labels(const ClassSample::Part& part, ClassTile chances) {
  for (Index i = 0; i < length(part.labels); ++i) chances(i, part.labels[i]) -= 1;
}

}  // namespace

void MatrixScaling::load_features(const ClassScores& scores, const Watch& watch) {
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    map_.scale.read_gaps(scores, part.rows, part.features.leftCols(classes_));
    map_.scale.compress(part.features.leftCols(classes_));
  });
  fit_slope(sample_, classes_, map_.scale, watch);
  means_.setZero(2 * classes_ + 1);
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    map_.scale.expand(part.features);
    part.features.rightCols(1).setOnes();
    means_.head(2 * classes_) += part.features.leftCols(2 * classes_).transpose() * part.weight;
  });
  means_ /= sample_.total();
}

// A class's rivals are those that are most often likely together with it. Labels play no part, so
// leaving a row out still tells the truth.
void MatrixScaling::choose_sources(const Watch& watch) {
  const Index each = sources_for(classes_);
  if (each == 1) {
    map_.sources = first_indices(classes_);
    return;
  }
  Matrix overlap = Matrix::Zero(classes_, classes_);
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    const auto roots = part.features.middleCols(classes_, classes_);
    overlap.noalias() += roots.transpose() * (part.weight.asDiagonal() * roots);
  });
  overlap.diagonal().setConstant(kInfinity);
  map_.sources.clear();
  for (Index c = 0; c < classes_; ++c) {
    Indices order = first_indices(classes_);
    std::ranges::stable_sort(order, {}, [&](Index other) { return -overlap(other, c); });
    map_.sources.insert(map_.sources.end(), order.begin(), order.begin() + each);
  }
}

// Otherwise the ridge on a weight would also pull on the class's share.
void MatrixScaling::centre_features(const Watch& watch) {
  sample_.for_each_part(
      watch, [&](ClassSample::Part part) { part.features.rowwise() -= means_.transpose(); });
}

ClassTile MatrixScaling::log_weights(ClassSample::Part part, const Matrix& weights) {
  ClassTile result = scratch_.topRows(part.features.rows());
  columns_->log_weights(part.features, weights, result);
  for (Index c = 0; c < classes_; ++c) result.col(c).array() += means_[c];
  return result;
}

void MatrixScaling::evaluate(const Matrix& weights, const Watch& watch) {
  loss_ = 0;
  gradient_.setZero(weights.rows(), classes_);
  Matrix of_class;
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    ClassTile residuals = log_weights(part, weights);
    loss_ += softmax_loss(part, residuals);
    subtract_labels(part, residuals);
    for (Index c = 0; c < classes_; ++c) {
      residuals.col(c).array() *= part.weight.array();
      correlate_columns(columns_->of(c, part.features), {&residuals(0, c), 0, 1}, residuals.rows(),
                        of_class, {});
      gradient_.col(c) += of_class;
    }
  });
}

void MatrixScaling::measure_blocks(const Watch& watch) {
  blocks_.assign(classes_, Matrix::Zero(columns_->count(), columns_->count()));
  Matrix curvature, block;
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    const ClassTile chances = log_weights(part, map_.weights);
    softmax_loss(part, chances);
    for (Index c = 0; c < classes_; ++c) {
      const auto p = chances.col(c).array();
      curvature = part.weight.array() * p * (1 - p);
      weighted_products(columns_->of(c, part.features), nullptr, curvature, block, {});
      blocks_[c].triangularView<Eigen::Lower>() += block;
    }
  });
}

void MatrixScaling::factor_blocks(const Watch& watch) {
  factors_.resize(classes_);
  for (Index c = 0; c < classes_; ++c) {
    factors_[c].matrix() = blocks_[c];
    factors_[c].matrix().diagonal() += ridge_;
    factors_[c].factor(watch);
  }
}

// L-BFGS from the weights last evaluated, with the classes' blocks as its metric.
void MatrixScaling::descend(const Watch& watch) {
  Matrix& weights = map_.weights;
  const auto objective = [&](const Matrix& at) {
    return loss_ + (ridge_.transpose() * at.cwiseAbs2()).sum() / 2;
  };
  const auto full_gradient = [&](const Matrix& at) -> Matrix {
    return gradient_ + ridge_.asDiagonal() * at;
  };
  const auto apply_metric = [&](Matrix& direction) {
    for (Index c = 0; c < classes_; ++c) factors_[c].solve(&direction(0, c));
  };
  memory_.clear();
  for (int round = 0; round < kMostDescentSteps; ++round) {
    const Matrix gradient = full_gradient(weights);
    Matrix step = -gradient;
    memory_.apply(step, apply_metric);
    const double slope = gradient.cwiseProduct(step).sum();
    if (!(-slope / 2 > kTolerancePerWeight * weights.size())) return;
    step *= line_search({objective(weights), slope}, kDescentFlatness, 1, [&](double by) {
      const Matrix trial = weights + by * step;
      evaluate(trial, watch);
      return LinePoint{objective(trial), full_gradient(trial).cwiseProduct(step).sum()};
    });
    if (step.isZero(0)) return;
    weights += step;
    memory_.remember(step, full_gradient(weights) - gradient);
  }
}

// The loss of each row's log-weights, had one unit of its weight been left out: a Newton step from
// the optimum, taken in each class's block alone.
double MatrixScaling::left_out_loss(const Watch& watch) {
  constexpr double kMostLeverage = 0.99;
  std::vector<Matrix> inverses(classes_);
  Vector reach;
  for (Index c = 0; c < classes_; ++c) factors_[c].inverse_diagonal(reach, inverses[c]);
  double loss = 0;
  sample_.for_each_part(watch, [&](ClassSample::Part part) {
    ClassTile moved = log_weights(part, map_.weights), residuals = residuals_.topRows(moved.rows());
    residuals = moved;
    softmax_loss(part, residuals);
    subtract_labels(part, residuals);
    reach.resize(moved.rows());
    for (Index c = 0; c < classes_; ++c) {
      tile_reaches(columns_->of(c, part.features), moved.rows(), inverses[c], reach.data());
      reach.array() *= part.weight.array().min(1.0);
      const auto residual = residuals.col(c).array();
      const auto leverage = reach.array() * residual.abs() * (1 - residual.abs());
      moved.col(c).array() += reach.array() * residual / (1 - leverage.min(kMostLeverage));
    }
    loss += softmax_loss(part, moved);
  });
  return loss;
}

// How much greater the loss should be on new rows. With ample errors the blocks hardly change from
// fit to fit, and Akaike's count of the effective weights agrees with leaving rows out.
double MatrixScaling::overfitting(const Watch& watch) {
  double effective = double(map_.weights.size());
  Vector variances;
  Matrix root;
  for (const Cholesky& factor : factors_) {
    factor.inverse_diagonal(variances, root);
    effective -= variances.dot(ridge_);
  }
  if (loss_ > kAmpleLossPerWeight * effective) return effective;
  measure_blocks(watch);
  factor_blocks(watch);
  return left_out_loss(watch) - loss_;
}

std::vector<MatrixScaling::Candidate> MatrixScaling::follow_ridges(const Watch& watch) {
  const Index each = length(map_.sources) / classes_;
  Vector shares = Vector::Ones(columns_->count());
  shares[0] = kInterceptRidge;
  shares[1] = kOwnRidge;
  shares.tail(each) = kRootRidge * shares.segment(1, each);

  map_.weights.setZero(columns_->count(), classes_);
  evaluate(map_.weights, watch);
  measure_blocks(watch);
  std::vector<Candidate> candidates{{map_.weights, loss_}};
  double best = loss_;
  for (const double ridge : kRidges) {
    ridge_ = ridge * shares;
    factor_blocks(watch);
    descend(watch);
    const double criterion = loss_ + (1 + kOverfittingDoubt) * overfitting(watch);
    if (!(criterion < best + kHopelessCriterion)) break;
    candidates.push_back({map_.weights, criterion});
    best = std::min(best, criterion);
  }
  return candidates;
}

void MatrixScaling::average(const std::vector<Candidate>& candidates) {
  const double best = std::ranges::min(candidates, {}, &Candidate::criterion).criterion;
  double votes = 0;
  map_.weights.setZero();
  for (const Candidate& candidate : candidates) {
    const double vote = std::exp((best - candidate.criterion) / kRidgeVoteScale);
    map_.weights += vote * candidate.weights;
    votes += vote;
  }
  map_.weights /= votes;
}

void MatrixScaling::undo_centring() {
  Matrix means = means_.transpose();
  for (Index c = 0; c < classes_; ++c) {
    const ColumnBlock mean = columns_->of(c, means);
    for (Index j = 1; j < mean.count; ++j) map_.weights(0, c) -= map_.weights(j, c) * *mean[j];
  }
}

const ClassMap& MatrixScaling::fit(const ClassScores& scores, IndexSpan labels,
                                   const Weights& weights, IndexSpan rows, ScoreKind kind,
                                   const Watch& watch) {
  for (const Index row : rows) require(labels[row] >= 0, kMissingLabel);
  classes_ = scores.classes;
  map_.scale = survey_scores(scores, weights, rows, kind, watch);
  const Index enough = std::max(kRowsForBend, kScoresForBend / classes_);
  sample_.assign(labels, weights, rows, std::max<Index>(1, length(rows) / enough), 2 * classes_);
  fit_bend(scores, sample_, map_.scale, watch);

  sample_.assign(labels, weights, rows, 1, 2 * classes_ + 1);
  load_features(scores, watch);
  choose_sources(watch);
  centre_features(watch);
  columns_.emplace(map_.sources, classes_);
  scratch_.resize(kTileRows, classes_);
  residuals_.resize(kTileRows, classes_);
  average(follow_ridges(watch));
  undo_centring();
  return map_;
}

}  // namespace bregman
