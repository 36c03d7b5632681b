"""Cuts and codes are decimals, and a float32 cell may hold the same decimal a little lower.

0.7 is stored as 0.69999999, which would fall under a cut at 0.7 and miss a special code of 0.7.
"""

import numpy as np

from .._engine.checks import Array
from .._engine.records import Records
from .plan import Form, Layout

EPSILON = float(np.finfo(np.float32).eps)
_ALMOST_HALF = 0.5 - 1e-6  # of the way to the next float32; any further would round to that one


def stored(numbers: Array) -> Array:
    """What a float32 holds of each number."""
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def code_twins(codes: Array) -> Array:
    """The other value that stands for each code. A whole number's neighbour is a real amount."""
    twins = stored(codes)
    return np.where((twins == np.floor(twins)) | np.isin(twins, codes), codes, twins)


def with_exact_codes(matrix: Array, layout: Layout) -> Array:
    """A copy if any cell holds a code's twin."""
    result = matrix
    for j in layout.with_fractional_codes:
        for code, twin in zip(layout.special[j], code_twins(layout.special[j]), strict=True):
            if twin != code and (rows := matrix[:, j] == twin).any():
                result = matrix.astype(np.float64) if result is matrix else result
                result[rows, j] = code
    return result


def for_fitting(matrix: Array, layout: Layout, is_single: Array, names: list[str]) -> Array:
    """Raises each fraction that is to be cut to the greatest number that it can stand for."""
    for j in np.flatnonzero(is_single):
        _refuse_lost_codes(names[j], layout.special[j])
    result = with_exact_codes(matrix, layout)
    for j in np.flatnonzero(is_single & (layout.forms == Form.STEPS)):
        x = matrix[:, j].astype(np.float32)
        rows = np.flatnonzero((x > np.floor(x)) & (x == result[:, j]))
        if len(rows := rows[~np.isin(x[rows], layout.special[j])]):
            result = matrix.astype(np.float64) if result is matrix else result
            gaps = np.nextafter(x[rows], np.float32(np.inf)) - x[rows]
            result[rows, j] += _ALMOST_HALF * gaps.astype(np.float64)
    return result


def lower_cuts(records: Records, layout: Layout, is_single: Array) -> None:
    """Then the cells that `for_fitting` raised over a cut are on it as they are."""
    is_cut = (is_single & (layout.forms == Form.STEPS))[records.values("variables").astype(np.intp)]
    edges, offsets = records.fields["edges"]
    held = stored(edges)
    chosen = is_cut.repeat(records.values("edge_counts").astype(np.intp)) & (held > np.floor(held))
    records.fields["edges"] = np.where(chosen, np.minimum(edges, held), edges), offsets


def _refuse_lost_codes(name: str, codes: Array) -> None:
    if len(lost := codes[code_twins(codes) != stored(codes)]):
        raise ValueError(
            f"special gives {name!r} the code {lost[0]:.15g}, which its float32 cells hold as "
            f"{stored(lost)[0]:.15g}. Read the column as float64, or give that code."
        )
