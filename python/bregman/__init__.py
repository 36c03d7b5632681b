"""Small, trustworthy probability models: learned losses and provably best subsets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._additive.estimators import AdditiveClassifier, AdditiveRegressor
    from ._additive.scorecard import Scorecard
    from ._batch.batch import Batch
    from ._batch.fit_batch import fit_batch
    from ._batch.join import join_batches
    from ._calibration.calibrated_classifier import CalibratedClassifier
    from ._calibration.calibrator import Calibrator
    from ._engine.native import instruction_set
    from ._evidence.coefficient_table import coefficient_table
    from ._evidence.validate import validate
    from ._evidence.validation import Validation
    from ._export.persistence import load, save
    from ._export.sql import to_sql
    from ._family.link import Link
    from ._isotonic.estimator import IsotonicRegression
    from ._isotonic.function import isotonic_regression
    from ._linear.estimators import LinearClassifier, LinearRegressor
    from ._single_index.bregmantron import BregmanTronClassifier, SLIsotronRegressor
    from ._single_index.learned_link import LearnedLinkClassifier
    from ._subset.certificate import Certificate, Status, Subset
    from ._subset.cross_validation import BestSubsetClassifierCV, BestSubsetRegressorCV
    from ._subset.estimators import BestSubsetClassifier, BestSubsetRegressor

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

# Names load on first use, because importing scikit-learn takes far longer than most fits.
_NAMES_BY_MODULE = {
    "_additive.estimators": ["AdditiveClassifier", "AdditiveRegressor"],
    "_additive.scorecard": ["Scorecard"],
    "_batch.batch": ["Batch"],
    "_batch.fit_batch": ["fit_batch"],
    "_batch.join": ["join_batches"],
    "_calibration.calibrated_classifier": ["CalibratedClassifier"],
    "_calibration.calibrator": ["Calibrator"],
    "_engine.native": ["instruction_set"],
    "_evidence.coefficient_table": ["coefficient_table"],
    "_evidence.validate": ["validate"],
    "_evidence.validation": ["Validation"],
    "_export.persistence": ["load", "save"],
    "_export.sql": ["to_sql"],
    "_family.link": ["Link"],
    "_isotonic.estimator": ["IsotonicRegression"],
    "_isotonic.function": ["isotonic_regression"],
    "_linear.estimators": ["LinearClassifier", "LinearRegressor"],
    "_single_index.bregmantron": ["BregmanTronClassifier", "SLIsotronRegressor"],
    "_single_index.learned_link": ["LearnedLinkClassifier"],
    "_subset.certificate": ["Certificate", "Status", "Subset"],
    "_subset.cross_validation": ["BestSubsetClassifierCV", "BestSubsetRegressorCV"],
    "_subset.estimators": ["BestSubsetClassifier", "BestSubsetRegressor"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "plot":
            return import_module(".plot", __name__)
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
