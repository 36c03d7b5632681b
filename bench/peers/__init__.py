"""One adapter for each peer. Each function takes a `Data`, and the whole of it is timed.

An adapter that stops before it is done says so with a `ConvergenceWarning`.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

NAMES = {
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "clarabel": "Clarabel",
    "glum": "glum",
    "abess": "abess",
    "skscope": "skscope",
    "el0ps": "el0ps",
    "scip": "SCIP lazy cuts",
    "venn_abers": "Venn-Abers",
    "okridge": "OKRidge",
    "optbinning": "optbinning",
    "interpret": "InterpretML's EBM",
    "statsmodels": "statsmodels",
}
PACKAGES = (
    *("scipy", "scikit-learn", "joblib", "clarabel", "glum", "abess"),
    *("skscope", "el0ps", "pyscipopt", "venn-abers", "okridge"),
    *("optbinning", "interpret-core", "statsmodels"),
)


@cache
def load(adapter: str) -> ModuleType:
    return import_module(f".{adapter}", __name__)


@cache
def import_error(adapter: str) -> str:
    """Imports the adapter, once for all later forks, and returns why it failed, if it did."""
    try:
        load(adapter)
    except Exception as error:  # a missing native library is not always an ImportError
        return f"{type(error).__name__}: {error}".splitlines()[0]
    return ""
