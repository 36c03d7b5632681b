"""The command-line options that the commands share."""

import argparse
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Size:
    name: str
    budget: float  # seconds of calls after which a contender takes no more turns
    search_limit: float  # the time limit given to subset searches
    call_limit: float  # seconds after which one call is killed

    def pick[T](self, toy: T, quick: T, full: T) -> T:
        return {"toy": toy, "quick": quick, "full": full}[self.name]

    def up_to[T](self, toy: list[T], quick: list[T], full: list[T]) -> list[T]:
        """Like `pick`, except that the full size also runs the quick items."""
        return self.pick(toy, quick, quick + full)


SIZES = {
    size.name: size
    for size in (Size("toy", 0, 10, 120), Size("quick", 0.25, 2, 6), Size("full", 0.6, 4, 10))
}


def parser(description: str | None, default_size: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--size", choices=SIZES, default=default_size, help=f"default: {default_size}"
    )
    return result


def add_csv(to: argparse.ArgumentParser) -> None:
    to.add_argument(
        "--csv",
        type=_csv_folder,
        metavar="FOLDER",
        help="also use the .csv and .csv.gz files under it; the label is 'target', or comes last",
    )


def add_only_and_out(to: argparse.ArgumentParser) -> None:
    to.add_argument(
        "--only", type=_pattern, default="", metavar="PATTERN", help="a regular expression on names"
    )
    to.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "results", metavar="DIR"
    )


def matching[T](items: Iterable[T], pattern: re.Pattern[str]) -> list[T]:
    chosen = [item for item in items if pattern.search(item.name)]
    if not chosen:
        raise SystemExit(f"No name matches {pattern.pattern!r} at this size.")
    return chosen


def _csv_folder(text: str) -> list[Path]:
    files = sorted([*Path(text).rglob("*.csv"), *Path(text).rglob("*.csv.gz")])
    if not files:
        raise argparse.ArgumentTypeError(f"there is no .csv or .csv.gz file under {text}")
    return files


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None
