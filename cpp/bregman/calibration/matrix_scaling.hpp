#pragma once

#include <optional>

#include "bregman/calibration/gap_fit.hpp"
#include "bregman/numerics/cholesky.hpp"
#include "bregman/numerics/secant_memory.hpp"

namespace bregman {

// Calibrates the scores of many classes together, by fitting a ClassMap. Its scale comes first.
// Its weights are then fitted under a falling ridge, and the fits are averaged by their approximate
// leave-one-out log loss. No rows are set aside, so weights are counts.
class MatrixScaling {
 public:
  // `labels` are columns of the scores, or negative where missing.
  const ClassMap& fit(const ClassScores& scores, IndexSpan labels, const Weights& weights,
                      IndexSpan rows, ScoreKind kind, const Watch& watch);

 private:
  struct Candidate {
    Matrix weights;
    double criterion;
  };

  void load_features(const ClassScores& scores, const Watch& watch);
  void choose_sources(const Watch& watch);
  void centre_features(const Watch& watch);
  ClassTile log_weights(ClassSample::Part part, const Matrix& weights);
  void evaluate(const Matrix& weights, const Watch& watch);
  void measure_blocks(const Watch& watch);
  void factor_blocks(const Watch& watch);
  void descend(const Watch& watch);
  double left_out_loss(const Watch& watch);
  double overfitting(const Watch& watch);
  std::vector<Candidate> follow_ridges(const Watch& watch);
  void average(const std::vector<Candidate>& candidates);
  void undo_centring();

  Index classes_ = 0;
  ClassSample sample_;
  std::optional<SourceColumns> columns_;
  Vector means_;  // of the features, which the fit sees centred
  Vector ridge_;  // on each of a class's weights

  // Without the ridge, at the weights last evaluated. Each class has its own block of the Hessian.
  double loss_ = 0;
  Matrix gradient_;
  std::vector<Matrix> blocks_;

  std::vector<Cholesky> factors_;  // of the blocks, with the ridge
  SecantMemory memory_;
  Matrix scratch_, residuals_;  // a tile each
  ClassMap map_;
};

}  // namespace bregman
