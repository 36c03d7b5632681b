"""One contender in a forked process, which keeps its memory, crashes and hangs to itself."""

import gc
import math
import multiprocessing
import os
import signal
import warnings
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from time import perf_counter

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from .case import Call, Case, Contender
from .data import Data
from .memory import PeakMemory

_TURN_SECONDS = 0.02
_UNTIMED_LIMIT = 120  # for preparing and scoring


@dataclass
class Measurement:
    name: str
    status: str = "ok"  # or "unfinished" (by its own account), "killed", "failed", "not run"
    seconds: float | None = None  # the fastest call
    calls: int = 0
    peak_bytes: int | None = None
    quality: float | None = None
    note: str = ""


class Worker:
    def __init__(self, case: Case, contender: Contender, data: Data, limit: float) -> None:
        self.measurement, self.spent, self._limit = Measurement(contender.name), 0.0, limit
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(far_end, case, contender, data)
        )
        self._process.start()
        far_end.close()

    def take_turn(self) -> None:
        try:
            self._pipe.send(None)
            self.measurement, self.spent = self._pipe.recv()
        except EOFError, OSError:
            self._process.join()
            name, code = self.measurement.name, self._process.exitcode
            if code == -signal.SIGALRM:
                self.measurement = Measurement(name, "killed", self._limit, note="time limit")
            else:
                self.measurement = Measurement(name, "failed", note=f"exit code {code}")

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _serve(self, pipe: Connection, case: Case, contender: Contender, data: Data) -> None:
        self._pipe.close()
        gc.freeze()  # collecting the parent's objects would copy all their pages
        warnings.simplefilter("ignore")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        with suppress(EOFError, KeyboardInterrupt):
            pipe.recv()
            try:
                if case.blas_threads > 1:
                    threadpool_limits(case.blas_threads)
                signal.alarm(_UNTIMED_LIMIT)
                call = contender.prepare(data)
                self._first_turn(call, case, data)
                while True:
                    signal.alarm(0)
                    pipe.send((self.measurement, self.spent))
                    pipe.recv()
                    self._later_turn(call)
            except Exception as error:
                note = f"{type(error).__name__}: {error}".splitlines()[0]
                with suppress(OSError):
                    pipe.send((Measurement(contender.name, "failed", note=note), self.spent))

    def _first_turn(self, call: Call, case: Case, data: Data) -> None:
        measurement, memory = self.measurement, PeakMemory()
        signal.setitimer(signal.ITIMER_REAL, self._limit)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            result = self._timed(call)
        measurement.peak_bytes = memory.growth() if case.in_process else None
        signal.alarm(_UNTIMED_LIMIT)
        measurement.quality = float(case.metric.score(result, data))
        if not math.isfinite(measurement.quality):
            raise ValueError(f"its {case.metric.name} is {measurement.quality}")
        if caught:
            measurement.status = "unfinished"
            measurement.note = str(caught[0].message).splitlines()[0].split(". ")[0]

    def _later_turn(self, call: Call) -> None:
        signal.setitimer(signal.ITIMER_REAL, self._limit)
        end = self.spent + _TURN_SECONDS
        while self.spent < end:
            self._timed(call)

    def _timed(self, call: Call) -> object:
        start = perf_counter()
        result = call()
        seconds = perf_counter() - start
        self.spent += seconds
        self.measurement.calls += 1
        self.measurement.seconds = min(seconds, self.measurement.seconds or math.inf)
        return result
