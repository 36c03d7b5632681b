"""The `loss` and `solver` parameters."""

from typing import Any

from .._engine.checks import check_choice
from .link import QUADRATIC, SIGMOID, Link

SURROGATES = ("one_vs_each", "quadratic")
LOSS_NAMES = ("logistic", *SURROGATES, "link")


def resolve_loss(loss: Any) -> tuple[str, Link | None]:
    """The loss's name and link. The logistic loss has none, being softmax for many classes."""
    if isinstance(loss, Link):
        return "link", loss.as_loss()
    links = {"logistic": None, "one_vs_each": SIGMOID, "quadratic": QUADRATIC}
    if not isinstance(loss, str) or loss not in links:
        raise ValueError(f"loss must be one of {list(links)} or a single Link, not {loss!r}.")
    return loss, links[loss]


def check_solver(solver: Any) -> str:
    return str(check_choice("solver", solver, "auto", "newton", "lbfgs", "dual"))
