"""The `loss` parameter."""

from dataclasses import dataclass
from typing import Any, Self

from .._engine.checks import check_choice
from .link import QUADRATIC, SIGMOID, Link

SURROGATES = ("one_vs_each", "quadratic")
REGRESSION_LOSSES = ("squared", "poisson")
LOSS_NAMES = ("logistic", *SURROGATES, "link", *REGRESSION_LOSSES)


@dataclass(frozen=True)
class Loss:
    """The core's name for a loss, and the link that defines it, where one does."""

    name: str
    link: Link | None = None

    @classmethod
    def for_classes(cls, loss: Any) -> Self:
        """The logistic loss has no link, being softmax for many classes."""
        if isinstance(loss, Link):
            return cls("link", loss.as_loss())
        links = {"logistic": None, "one_vs_each": SIGMOID, "quadratic": QUADRATIC}
        if not isinstance(loss, str) or loss not in links:
            raise ValueError(f"loss must be one of {list(links)} or a single Link, not {loss!r}.")
        return cls(loss, links[loss])

    @classmethod
    def for_amounts(cls, loss: Any) -> Self:
        return cls(check_choice("loss", loss, *REGRESSION_LOSSES))

    def context(self) -> dict[str, Any]:
        """What the family needs in order to predict as this loss was trained to."""
        if self.name in REGRESSION_LOSSES:
            return {"loss": self.name}
        return {"link": self.link or SIGMOID}
