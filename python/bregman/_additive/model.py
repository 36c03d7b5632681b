"""The terms and the solver of both additive estimators."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.schema import Schema
from .._data.sql.query import Query
from .._data.sql.text import number, total
from .._engine.basis import Basis
from .._engine.checks import Array, check_count
from .._engine.outcome import Outcome
from .._engine.records import Record, Records
from .._engine.summary import Paragraphs, Table
from .._engine.task import Context, Segments, Task
from .._family.family import ScoresOf, Targets
from .._family.score_model import ScoreModel
from .._linear.ridge import RidgeOutcome, RidgeSettings
from .._subset.outcome import SearchOutcome
from .._subset.search import SearchSettings
from .._subset.selector import Selector
from . import single_precision
from .basis import AdditiveBasis
from .plan import AdditiveSearchSettings, AdditiveSettings, Form, Plan
from .shape import Bin, Shape
from .stored import as_dense, check_terms, effects_on, read_rows, shapes_of

_MOST_KNOTS = 12  # of one curve in a summary
_MOST_BINS = 400  # in a summary
_DIRECTION_WORDS = {-1: " (falling)", 0: "", 1: " (rising)"}


class AdditiveModel(Selector, ScoreModel[Any]):
    """Its context holds a `layout`, and its record the fields that `stored` reads."""

    k: int | None
    C: float | str
    loss: Any
    intercept_: Any
    shapes_: dict[str, Shape]

    def contributions(self, X: Any) -> Array:
        """Each variable's share of each row's score, as rows by the variables of `fit`.

        Their sum and `intercept_` make the score: the log-odds under the logistic loss, the mean
        under the squared loss, and its logarithm under the Poisson loss. With more than two classes
        there is a third axis, of classes.
        """
        effects = self._effects(X, by_variable=True)
        return effects[:, :, 0] if effects.shape[2] == 1 else effects

    # The solver

    def _settings(self, schema: Schema) -> AdditiveSettings:
        k = schema.count if self.k is None else check_count("k", self.k, 0)
        loss, refit = self._loss(self.loss), getattr(self, "refit", False)
        search = SearchSettings.of(self, schema, loss, k=k, C=self.C, refit=refit)
        group_of = search.selection.group_of
        plan = Plan.of(self, schema, excluded=np.isin(group_of, search.exclude))
        if self.k is not None:
            by_variable = replace(search, variable_of=np.arange(schema.count), group_of=group_of)
            return AdditiveSearchSettings(**vars(by_variable), plan=plan)
        if search.exclusive or search.n_best > 1:
            raise ValueError("exclusive and n_best choose among subsets, so they need a k.")
        ridge = RidgeSettings.checked(loss, self.C, solver=self.solver)
        return AdditiveSettings(**vars(ridge), plan=plan)

    def _outcome(self, context: Context) -> Outcome:
        return SearchOutcome(context) if "selection" in context else RidgeOutcome(context)

    def _solve(self, task: Task, segments: Segments) -> Records:
        schema, records = task.context["schema"], super()._solve(task, segments)
        records.errors = {i: schema.with_names(e, compact=True) for i, e in records.errors.items()}
        records.fields.pop("center", None)
        is_single = np.asarray(task.precision) == single_precision.EPSILON
        if records.fields and is_single.any():
            single_precision.lower_cuts(records, task.context["layout"], is_single)
        return records

    # The terms

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Any, Targets]:
        schema, matrix = Schema.learn(X, compact=True)
        return schema, as_dense(matrix), self._targets(y, sample_weight, matrix.shape[0])

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        task = super()._prepare(X, y, sample_weight)
        schema, layout = task.context["schema"], task.context["layout"]
        of_array = [np.finfo(task.X.dtype).eps] * schema.count
        terms = schema.variables
        precision = np.array([term.epsilon for term in terms] if terms else of_array, dtype=float)
        is_single = precision == single_precision.EPSILON
        matrix = single_precision.for_fitting(task.X, layout, is_single, schema.names)
        return replace(task, X=matrix, allow_missing=True, precision=precision)

    def _scaled(self, schema: Schema) -> Array:
        return np.zeros(schema.count, dtype=bool)

    def _term_attributes(self, context: Context, record: Record) -> dict[str, Any]:
        return {
            "shapes_": shapes_of(context, record),
            "intercept_": self._family(context).per_score(record["intercept"]),
            # A search's outcome replaces this by its own.
            "support_": np.isin(np.arange(context["schema"].count), record["variables"]),
        }

    def _check_terms(self, context: Context, records: Records, scores: Array | int) -> None:
        check_terms(context, records, scores)

    def _effects(self, X: Any, by_variable: bool, record: Record | None = None) -> Array:
        """`record` may hold other effects for the same bins."""
        self._require_fitted()
        record = record or self._record
        matrix = read_rows(self._context, record["variables"], X, type(self).__name__)
        width = len(record["intercept"])
        return effects_on(matrix, self._context, Records.of(record), width, None, by_variable)

    def _scores(self, X: Any) -> Array:
        scores: Array = self._effects(X, by_variable=False)[:, 0] + self.intercept_
        return scores

    def _scores_many(self, context: Context, records: Records, X: Any, owner: Array) -> ScoresOf:
        matrix = read_rows(context, records.values("variables"), X, type(self).__name__)
        intercepts, starts = records.fields["intercept"]

        def scores_of(rows: Array | None, width: int) -> Array:
            cells, models = (matrix, owner) if rows is None else (matrix[rows], owner[rows])
            levels: Array = intercepts[starts[models, None] + np.arange(width)]
            return levels + effects_on(cells, context, records, width, models)[:, 0]

        return scores_of

    def _basis(self, for_pooling: bool = False) -> Basis:
        self._require_fitted()
        return AdditiveBasis(self, for_pooling)

    def _sql_scores(self, query: Query) -> list[str]:
        cells = [query.cells[int(j)] for j in self._record["variables"]]

        def score(position: int, intercept: float) -> str:
            pairs = zip(self.shapes_.values(), cells, strict=True)
            effects = [shape.sql(cell, position, number, 0.0) for shape, cell in pairs]
            return total([number(intercept), *effects], one_to_a_line=True)

        return [score(*pair) for pair in enumerate(np.ravel(self.intercept_))]

    def _describe_terms(self) -> Paragraphs:
        lines = [line for shape in self.shapes_.values() for line in _lines_of(shape)]
        notes = ["A row's score is the intercept plus an effect for each variable."]
        if any(shape.form == Form.CURVE for shape in self.shapes_.values()):
            notes.append(
                f"A curve is straight between its knots, of which up to {_MOST_KNOTS} are shown, "
                "and level beyond them. Each row is counted at the knots around it."
            )
        notes.append("Effects are centred, so a value that fitting never met adds nothing.")
        if len(lines) > _MOST_BINS:
            notes.append(f"These are the first {_MOST_BINS} of {len(lines)} bins.")
        names = self._fitted_family().score_names()
        counted = "exposure" if self._context.get("loss") == "poisson" else "rows"
        header = ["variable", "bin", counted, *(names if len(names) > 1 else ["effect"])]
        intercept = ("(intercept)", "", "", *np.ravel(self.intercept_).tolist())
        return [" ".join(notes), Table(header, [intercept, *lines[:_MOST_BINS]])]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _lines_of(shape: Shape) -> list[tuple[Any, ...]]:
    name = shape.term.name + _DIRECTION_WORDS[shape.direction]
    return [
        (name, bin.label, f"{shape.rows[bin.slots].sum():,.0f}", *shape.effects[bin.slots[0]])
        for bin in _thinned(shape)
    ]


def _thinned(shape: Shape) -> list[Bin]:
    """Keeps some of a long curve's knots. Each takes the rows of those that are nearest to it."""
    bins, knots = shape.bins(), shape.ordinary
    if shape.form != Form.CURVE or knots <= _MOST_KNOTS or not shape.rows[:knots].any():
        return bins
    nearest = np.linspace(0, _MOST_KNOTS - 1, knots).round()
    shown = np.linspace(0, knots - 1, _MOST_KNOTS).round().astype(int).tolist()
    return [
        Bin(bins[knot].label, [knot, *{*np.flatnonzero(nearest == place).tolist()} - {knot}])
        for place, knot in enumerate(shown)
    ] + bins[knots:]
