"""Small, trustworthy probability models: learned losses and provably best subsets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._batch import Batch, join_batches
    from ._bregmantron import BregmanTronClassifier, SLIsotronRegressor
    from ._calibrated_classifier import CalibratedClassifier
    from ._calibrator import Calibrator
    from ._certificate import Certificate, Status, Subset
    from ._fit_batch import fit_batch
    from ._isotonic import IsotonicRegression
    from ._isotonic_function import isotonic_regression
    from ._learned_link import LearnedLinkClassifier
    from ._linear import LinearClassifier
    from ._link import Link
    from ._native import instruction_set
    from ._persistence import load, save
    from ._sql import to_sql
    from ._subset import BestSubsetClassifier
    from ._subset_cv import BestSubsetClassifierCV

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "BestSubsetClassifier",
    "BestSubsetClassifierCV",
    "BregmanTronClassifier",
    "CalibratedClassifier",
    "Calibrator",
    "Certificate",
    "IsotonicRegression",
    "LearnedLinkClassifier",
    "LinearClassifier",
    "Link",
    "SLIsotronRegressor",
    "Status",
    "Subset",
    "fit_batch",
    "instruction_set",
    "isotonic_regression",
    "join_batches",
    "load",
    "save",
    "to_sql",
]

# Names load on first use, because importing scikit-learn takes far longer than most fits.
_NAMES_BY_MODULE = {
    "_batch": ["Batch", "join_batches"],
    "_bregmantron": ["BregmanTronClassifier", "SLIsotronRegressor"],
    "_calibrated_classifier": ["CalibratedClassifier"],
    "_calibrator": ["Calibrator"],
    "_certificate": ["Certificate", "Status", "Subset"],
    "_fit_batch": ["fit_batch"],
    "_isotonic": ["IsotonicRegression"],
    "_isotonic_function": ["isotonic_regression"],
    "_learned_link": ["LearnedLinkClassifier"],
    "_linear": ["LinearClassifier"],
    "_link": ["Link"],
    "_native": ["instruction_set"],
    "_persistence": ["load", "save"],
    "_sql": ["to_sql"],
    "_subset": ["BestSubsetClassifier"],
    "_subset_cv": ["BestSubsetClassifierCV"],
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
