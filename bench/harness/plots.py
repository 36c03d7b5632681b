"""The comparison with peers, as pictures."""

from pathlib import Path

from matplotlib.figure import Figure

from .ranking import Outcome

_WIN, _LOSS = "tab:blue", "tab:red"
_LEAST_BYTES = 1e6  # smaller growth is mostly the allocator's own


def plot_ratios(outcomes: list[Outcome], path: Path) -> None:
    ratios = {_label(outcome): outcome.ratio for outcome in outcomes if outcome.ratio is not None}
    _bars(ratios, "the fastest peer's time over bregman's", path)


def plot_memory(outcomes: list[Outcome], path: Path) -> None:
    ratios = {}
    for outcome in outcomes:
        peaks = {m.name: m.peak_bytes for m in outcome.measurements}
        own, other = peaks["bregman"], peaks.get(outcome.fastest_peer)
        if own is not None and other is not None and max(own, other) > _LEAST_BYTES:
            ratios[outcome.name] = max(other, _LEAST_BYTES) / max(own, _LEAST_BYTES)
    _bars(ratios, "the fastest peer's peak memory over bregman's, each at least 1 MB", path)


def _label(outcome: Outcome) -> str:
    worse, bound = outcome.quality == "worse", outcome.ratio_is_lower_bound
    return outcome.name + " (worse quality)" * worse + " (at least)" * bound


def _bars(ratios: dict[str, float], label: str, path: Path) -> None:
    names = sorted(ratios, key=ratios.get, reverse=True)
    values = [ratios[name] for name in names]
    figure = Figure(figsize=(10, 1.2 + 0.16 * len(names)), layout="constrained")
    axes = figure.subplots()
    colors = [_WIN if value >= 1 else _LOSS for value in values]
    axes.barh(names, [value - 1 for value in values], left=1, color=colors)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel=label, ylim=(-1, len(names)))
    axes.set_xlim(min([1, *values]) / 2, max([1, *values]) * 2)
    axes.tick_params(axis="y", labelsize=7)
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(path, dpi=110)
