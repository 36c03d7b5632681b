"""A stepped model of two classes, as integer points."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._calibration.events import positive_label
from .._data.sql.query import Query
from .._data.sql.text import total
from .._engine.checks import Array, check_count, check_number
from .._engine.records import Record
from .._engine.saved import savable
from .._engine.summary import Summary, Table
from .estimators import AdditiveClassifier
from .plan import Form
from .shape import Shape
from .stored import shapes_of

_MOST_POINTS = 1e9  # for `points` and `pdo`, which keeps every sum of points exact
_COLUMNS = ("variable", "bin", "rows", "events", "rate", "points")


class CardTable(dict[str, Array]):
    """Named columns, which print as a table."""

    def _table(self) -> Table:
        names, labels, rows, events, rates, points = (self[name].tolist() for name in _COLUMNS)
        # A variable is named once, on the first of its bins.
        firsts = [name * (name != last) for name, last in zip(names, [None, *names], strict=False)]
        counts = ([f"{count:,.0f}" for count in column] for column in (rows, events))
        shares = ["" if math.isnan(rate) else f"{rate:.1%}" for rate in rates]
        return Table(_COLUMNS, list(zip(firsts, labels, *counts, shares, points, strict=True)))

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


@savable
@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Integer points for each bin of a stepped model. A row's score is the sum of its points.

    More points mean a lower chance of the event, `pos_label`. Each bin is rounded on its own, so
    monotone directions hold, and a score is within half a point for each variable of the model's
    exact scale. A card can be given to `save` and to `to_sql`.

    Parameters
    ----------
    model : AdditiveClassifier
        Fitted on two classes, with ``shape="steps"``. Refitting it leaves the card as it is.
    points : float
        The score where the odds against the event are `odds`.
    odds : float
        The odds that `points` stands for.
    pdo : float
        The points that double the odds.
    pos_label : optional
        The class that is the event, such as "bad". By default it is ``classes_[1]``.

    Attributes
    ----------
    table : dict of arrays
        Each bin's "variable", "bin", "rows", "events", "rate" and "points", on the training rows.
        It prints as a table, and ``pandas.DataFrame(card.table)`` converts it.
    neutral_points : int
        What a variable gives for a level, a code or a missing cell that fitting never met.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.integers(5, size=(4000, 2))
    >>> y = rng.random(4000) < np.where(X[:, 0] >= 3, 0.3, 0.05)
    >>> card = bregman.Scorecard(bregman.AdditiveClassifier(k=1, shape="steps").fit(X, y))
    >>> low, high = card.score([[4, 0], [0, 0]])
    >>> bool(high - low > 40), card.reasons([[4, 0]], n=1).tolist()
    (True, [['x0']])
    """

    model: AdditiveClassifier
    points: float = 600
    odds: float = 50
    pdo: float = 20
    pos_label: Any = None

    def __post_init__(self) -> None:
        _check_model(self.model)
        check_number("points", self.points, -_MOST_POINTS, _MOST_POINTS)
        check_number("odds", self.odds, 1 / _MOST_POINTS, _MOST_POINTS)
        check_number("pdo", self.pdo, 1 / _MOST_POINTS, _MOST_POINTS)
        object.__setattr__(self, "model", copy.copy(self.model))
        event = positive_label(self.model.classes_.tolist(), self.pos_label)
        object.__setattr__(self, "pos_label", event)

    def score(self, X: Any) -> Array:
        """Each row's points, as integers."""
        beyond = self.model._effects(X, False, self._record)[:, 0, 0]
        return beyond.astype(np.int64) + self.neutral_points * self._shares

    def reasons(self, X: Any, n: int = 4) -> Array:
        """The `n` variables that cost each row the most points, as rows by names.

        A variable costs what its best bin would have added. Once none costs anything, the rest of
        the row is None.
        """
        n = check_count("n", n, 1)
        used = self._record["variables"].astype(np.intp)
        earned = self.model._effects(X, True, self._record)[:, used, 0] + self.neutral_points
        best = [shape.effects[shape.rows > 0].max() for shape in self._shapes.values()]
        costs = best - earned
        order = np.argsort(-costs, axis=1, kind="stable")[:, :n]
        names = np.array(list(self._shapes), dtype=object)[order]
        names[np.take_along_axis(costs, order, axis=1) <= 0] = None
        return np.hstack([names, np.full((len(names), n - names.shape[1]), None)])

    @cached_property
    def table(self) -> CardTable:
        bins = [(shape, bin) for shape in self._shapes.values() for bin in shape.bins()]
        rows = np.array([shape.rows[bin.slots].sum() for shape, bin in bins])
        events = np.array([shape.totals[bin.slots].sum() for shape, bin in bins])
        if self._sign < 0:
            events = rows - events
        return CardTable(
            variable=np.array([shape.term.name for shape, _ in bins], dtype=object),
            bin=np.array([bin.label for _, bin in bins], dtype=object),
            rows=rows,
            events=events,
            rate=np.divide(events, rows, out=np.full(len(bins), np.nan), where=rows > 0),
            points=np.array([shape.effects[bin.slots[0], 0] for shape, bin in bins], np.int64),
        )

    @property
    def neutral_points(self) -> int:
        return round(self._average_share)

    def summary(self) -> Summary:
        """The card and its scale: text when printed, and HTML in a notebook."""
        good, bad = self.model.classes_.tolist()[:: self._sign]
        scale = (
            f"A row's score is the sum of its points. At {self.points:g} the odds of {good!r} to "
            f"{bad!r} are {self.odds:g} to 1, and every {self.pdo:g} more double them. An event is "
            f"{bad!r}. A value in no bin gets {self.neutral_points} points."
        )
        certificate = getattr(self.model, "certificate_", None)
        proof = [f"Before rounding: {certificate.explain()}"] if certificate else []
        return Summary.of("Scorecard", scale, *self._caveats(), self.table._table(), *proof)

    def _caveats(self) -> list[str]:
        context, caveats = self.model._context, []
        if "class_weight" in context:
            caveats.append(
                f"The class weights are {context['class_weight']!r}, so the odds speak of the "
                "reweighted classes, and not of the rates in the table."
            )
        if context.get("pooled"):
            caveats.append(
                "The model is part of a partially pooled batch. The points are its own, but the "
                "rows, events and any proof are those of the first fit, to all segments' rows."
            )
        return caveats

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def _sign(self) -> int:
        """Turns the model's score into the log-odds of the event."""
        return 1 if self.pos_label == self.model.classes_.tolist()[1] else -1

    @property
    def _per_log_odds(self) -> float:
        return self.pdo / math.log(2)

    @property
    def _shares(self) -> int:
        """The intercept is shared among the variables, so that the table alone gives a score."""
        return max(len(self.model.shapes_), 1)

    @property
    def _average_share(self) -> float:
        log_odds = self._sign * float(self.model.intercept_[0]) + math.log(self.odds)
        return (self.points - self._per_log_odds * log_odds) / self._shares

    @cached_property
    def _record(self) -> Record:
        """The model's, with the points beyond the neutral ones as its effects."""
        log_odds = self._sign * self.model._record["effects"]
        points = np.rint(self._average_share - self._per_log_odds * log_odds)
        return self.model._record | {"effects": points - self.neutral_points}

    @cached_property
    def _shapes(self) -> dict[str, Shape]:
        """With the points as their effects."""
        shapes = shapes_of(self.model._context, self._record).items()
        return {name: replace(s, effects=s.effects + self.neutral_points) for name, s in shapes}

    def _sql_inputs(self) -> list[str]:
        return list(self.model._context["schema"].names)

    def _sql(self, query: Query, label: Any) -> str:
        cells = [query.cells[int(j)] for j in self._record["variables"]]
        pairs = zip(self._shapes.values(), cells, strict=True)
        parts = [shape.sql(cell, 0, _integer, self.neutral_points) for shape, cell in pairs]
        return total(parts or [_integer(self.neutral_points)], one_to_a_line=True)


def _integer(points: float) -> str:
    return f"({int(points)})" if points < 0 else str(int(points))


def _check_model(model: Any) -> None:
    if not isinstance(model, AdditiveClassifier):
        raise ValueError(f"A Scorecard takes a fitted AdditiveClassifier, not {model!r}.")
    model._require_fitted()
    if len(model.classes_) != 2:
        raise ValueError(f"A Scorecard needs two classes, but the model has {len(model.classes_)}.")
    if any(shape.form == Form.CURVE for shape in model.shapes_.values()):
        raise ValueError("A Scorecard needs bins, so fit the model with shape='steps'.")
    if not model.link_.is_sigmoid:
        raise ValueError(
            "Points stand for log-odds, which add up only under the sigmoid. Fit the model with "
            "the logistic loss, or with a k and refit=True."
        )
