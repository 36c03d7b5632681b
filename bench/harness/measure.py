"""Runs a case: its contenders take turns on the same data, one at a time."""

from contextlib import ExitStack, closing

from .. import peers
from .case import Case
from .options import Size
from .worker import Measurement, Worker

_TURNS = 5


def measure(case: Case, size: Size) -> list[Measurement]:
    absent = {c.name: peers.import_error(c.adapter) for c in case.contenders if c.adapter}
    data = case.build()
    with ExitStack() as stack:
        workers = {
            c.name: stack.enter_context(closing(Worker(case, c, data, size.call_limit)))
            for c in case.contenders
            if not absent.get(c.name)
        }
        for turn in range(_TURNS):
            # A first call also pays for memory that is new to the machine, so most get a second.
            budget = size.budget * (8 if turn == 1 else 1)
            for worker in workers.values():
                if worker.measurement.status == "ok" and worker.spent <= budget:
                    worker.take_turn()
    return [
        workers[c.name].measurement
        if c.name in workers
        else Measurement(c.name, "not run", note=absent[c.name])
        for c in case.contenders
    ]
