"""The result of `validate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.checks import Array
from .._engine.summary import Paragraphs, Summary, Table

_MOST_VARIABLES = 30  # in a summary


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What `validate` found. It prints as tables, and `bregman.plot.validation` draws it.

    Attributes
    ----------
    model : estimator
        A copy fitted to all of the rows.
    apparent : dict
        Each measure of that model, on its own rows.
    corrected : dict
        The same, less the optimism: an estimate of the measure on new rows.
    selected : dict
        The share of resamples that selected each variable, the largest first. It is empty for an
        estimator that selects none.
    n_subsets : int
        How many different subsets the resamples selected.
    on_resample, on_original : dict of arrays
        Each resample's model, measured on that resample and on the original rows.
    n_resamples : int
        Those that could be fitted.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]] * 5, [0, 1, 0, 1] * 5
    >>> result = bregman.validate(bregman.LinearClassifier(), X, y, n_resamples=10)
    >>> result.apparent["auc"]
    0.75
    """

    model: Any
    apparent: dict[str, float]
    corrected: dict[str, float]
    selected: dict[str, float]
    n_subsets: int
    on_resample: dict[str, Array]
    on_original: dict[str, Array]
    n_resamples: int

    def _in_model(self) -> set[str]:
        names = np.array(variable_names(self.model), dtype=object)
        return set(names[self.model.support_])

    def summary(self) -> Summary:
        """The measures and the selection: text when printed, and HTML in a notebook."""
        rows = [
            (
                name,
                *(f"{x:.4g}" for x in (value, value - self.corrected[name], self.corrected[name])),
            )
            for name, value in self.apparent.items()
        ]
        return Summary.of(
            f"Validation of {type(self.model).__name__}",
            f"The whole fit was repeated on {self.n_resamples} bootstrap resamples. Apparent "
            "measures are those of the training rows; corrected ones estimate those of new rows.",
            Table(["measure", "apparent", "optimism", "corrected"], rows),
            *self._describe_selection(),
        )

    def _describe_selection(self) -> Paragraphs:
        if not self.selected:
            return []
        chosen = self._in_model()
        rows = [
            (name, f"{share:.0%}", "yes" if name in chosen else "no")
            for rank, (name, share) in enumerate(self.selected.items())
            if name in chosen or (share > 0 and rank < _MOST_VARIABLES)
        ]
        plural = "different subsets" if self.n_subsets > 1 else "subset"
        text = f"The resamples selected {self.n_subsets} {plural}."
        if hidden := len(self.selected) - len(rows):
            text += f" Not shown: the {hidden} least often selected of the variables."
        return [text, Table(["variable", "selected", "in the model"], rows)]

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def variable_names(model: Any) -> list[str]:
    """For a model with a `support_`."""
    numbered = [f"x{j}" for j in range(len(model.support_))]
    return list(getattr(model, "feature_names_in_", numbered))
