"""An additive model's terms, as its record holds them."""

from typing import Any

import numpy as np
from scipy import sparse

from .._data.schema import Schema
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.task import Context
from .plan import Form, Layout
from .shape import Shape
from .single_precision import with_exact_codes

_MOST_DENSE_CELLS = 2**28  # of a sparse X, which take 2 GB once they are all stored


def as_dense(matrix: Any) -> Array:
    """Zero falls in a bin like any other value, so every cell is read."""
    if not sparse.issparse(matrix):
        return np.asarray(matrix)
    if matrix.shape[0] * matrix.shape[1] > _MOST_DENSE_CELLS:
        raise ValueError(
            f"An additive model reads every cell, and this sparse X has the shape {matrix.shape}. "
            "Select fewer columns first, or use a linear model."
        )
    return np.asarray(matrix.toarray())


def read_rows(context: Context, variables: Array, X: Any, model: str) -> Array:
    """New rows with a column for each variable. Only the listed ones are needed."""
    schema = context["schema"]
    needed = np.zeros(schema.count, dtype=bool)
    needed[variables.astype(np.intp)] = True
    matrix = as_dense(schema.encode_compact(X, lambda: needed, model))
    return with_exact_codes(matrix, context["layout"])


def effects_on(
    matrix: Array,
    context: Context,
    records: Records,
    width: int,
    owner: Array | None = None,
    by_variable: bool = False,
) -> Array:
    """Rows by variables by scores. The variables are added up, unless `by_variable`."""
    try:
        effects: Array = core.additive_effects(
            matrix, context["layout"], records.fields, owner, width, by_variable
        )
    except ValueError as error:
        raise ValueError(context["schema"].with_names(str(error), compact=True)) from None
    return effects


def shapes_of(context: Context, record: Record) -> dict[str, Shape]:
    schema, layout = context["schema"], context["layout"]
    variables, counts = record["variables"].astype(np.intp), record["edge_counts"].astype(np.intp)
    ends = np.cumsum(counts + layout.other_slots[variables])
    edges = np.split(record["edges"], np.cumsum(counts))
    effects = np.split(record["effects"].reshape(-1, len(record["intercept"])), ends)
    totals = np.split(record["slot_totals"].reshape(-1, 2), ends)
    return {
        schema.terms[j].name: Shape(
            schema.terms[j],
            Form(layout.forms[j]),
            edges[i],
            layout.special[j],
            effects[i],
            rows=totals[i][:, 0],
            totals=totals[i][:, 1],
            direction=int(record["directions"][i]),
        )
        for i, j in enumerate(variables)
    }


def check_terms(context: Context, records: Records, scores: Array | int) -> None:
    """Raises ValueError unless a fit could give these."""
    schema: Schema = context["schema"]
    layout = context["layout"]
    expect(isinstance(layout, Layout), "the layout is missing")
    layout.check(schema)
    counts = records.sizes("variables")
    records.expect_sizes(intercept=scores, edge_counts=counts, directions=counts)
    records.expect_integers("variables", 0, schema.count - 1)
    records.expect_integers("directions", -1, 1)
    records.expect_integers("edge_counts", 0, len(records.values("edges")))
    variables = records.values("variables").astype(np.intp)
    edge_counts = records.values("edge_counts").astype(np.intp)
    model = np.repeat(np.arange(len(counts)), counts)
    expect(np.diff(variables + schema.count * model) > 0, "a variable repeats")
    slots = np.bincount(model, edge_counts + layout.other_slots[variables], len(counts))
    records.expect_sizes(
        edges=records.sums("edge_counts"), effects=slots * scores, slot_totals=2 * slots
    )
    records.expect_sizes(slot_priors=3 * slots)
    columns = records.values("slot_priors")[::3]
    expect((columns >= -1) & (columns < len(columns)) & (columns % 1 == 0), "a column is unknown")

    edges, owner = records.values("edges"), np.repeat(np.arange(len(variables)), edge_counts)
    expect((edges[1:] > edges[:-1]) | (owner[1:] != owner[:-1]), "knots do not rise")
    levels = np.array([len(getattr(term, "levels", ())) for term in schema.terms])[variables[owner]]
    is_level = (edges >= 0) & (edges < levels) & (edges % 1 == 0)
    expect(is_level | (layout.forms[variables[owner]] != Form.LEVELS), "a level is unknown")
