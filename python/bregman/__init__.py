"""Small, trustworthy probability models: learned losses and provably best subsets."""

# Names load on first use, because importing scikit-learn takes far longer than most fits.
lazy from . import plot as plot
lazy from ._additive.estimators import AdditiveClassifier, AdditiveRegressor
lazy from ._additive.scorecard import Scorecard
lazy from ._batch.batch import Batch
lazy from ._batch.fit_batch import fit_batch
lazy from ._batch.join import join_batches
lazy from ._calibration.calibrated_classifier import CalibratedClassifier
lazy from ._calibration.calibrator import Calibrator
lazy from ._engine.native import instruction_set
lazy from ._evidence.coefficient_table import coefficient_table
lazy from ._evidence.validate import validate
lazy from ._evidence.validation import Validation
lazy from ._export.persistence import load, save
lazy from ._export.sql import to_sql
lazy from ._family.link import Link
lazy from ._isotonic.estimator import IsotonicRegression
lazy from ._isotonic.function import isotonic_regression
lazy from ._linear.estimators import LinearClassifier, LinearRegressor
lazy from ._single_index.bregmantron import BregmanTronClassifier, SLIsotronRegressor
lazy from ._single_index.learned_link import LearnedLinkClassifier
lazy from ._subset.certificate import Certificate, Status, Subset
lazy from ._subset.cross_validation import BestSubsetClassifierCV, BestSubsetRegressorCV
lazy from ._subset.estimators import BestSubsetClassifier, BestSubsetRegressor

__version__ = "0.1.0"

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "Batch",
    "BestSubsetClassifier",
    "BestSubsetClassifierCV",
    "BestSubsetRegressor",
    "BestSubsetRegressorCV",
    "BregmanTronClassifier",
    "CalibratedClassifier",
    "Calibrator",
    "Certificate",
    "IsotonicRegression",
    "LearnedLinkClassifier",
    "LinearClassifier",
    "LinearRegressor",
    "Link",
    "SLIsotronRegressor",
    "Scorecard",
    "Status",
    "Subset",
    "Validation",
    "coefficient_table",
    "fit_batch",
    "instruction_set",
    "isotonic_regression",
    "join_batches",
    "load",
    "save",
    "to_sql",
    "validate",
]
