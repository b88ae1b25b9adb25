"""Starts benchmarks, interleaves their measurements, and prints the ratios."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """One measurement by a benchmark."""

    benchmark: "Benchmark"
    measure: str
    count: int
    size: int = 0

    def __call__(self) -> float:
        return self.benchmark.measure([self])[0]


Measurement = Callable[[], float]


def environment(**settings: str) -> dict[str, str]:
    """The caller's environment without its ferry settings, plus these."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FERRY_")}
    return inherited | settings


class Benchmark:
    """A program that answers as measurement_server.hpp says. It is frozen between turns, so it disturbs no other."""

    def __init__(self, command: Sequence[str | Path], **settings: str) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment(**settings)
        )
        self.process_ids = [int(word) for word in self._read_line().split()]
        self._signal_all(signal.SIGSTOP)

    def __enter__(self) -> "Benchmark":
        return self

    def __exit__(self, *_: object) -> None:
        self._signal_all(signal.SIGCONT)
        self._process.communicate(timeout=60)

    def measure(self, requests: Sequence[Request]) -> list[float]:
        """Seconds per repetition, for each."""
        assert self._process.stdin is not None
        line = " ".join(f"{each.measure} {each.count} {each.size}" for each in requests)
        with self.running():
            time.sleep(0.0005 * len(self.process_ids))  # Thawed processes take a moment to fall asleep again.
            print(line, file=self._process.stdin, flush=True)
            return [float(word) for word in self._read_line().split()]

    def measurement(self, name: str, count: int, size: int = 0) -> Request:
        return Request(self, name, count, size)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._signal_all(signal.SIGCONT)
        try:
            yield
        finally:
            self._signal_all(signal.SIGSTOP)

    def _read_line(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"{self._process.args!r} ended with status {self._process.wait()}")
        return line

    def _signal_all(self, which: signal.Signals) -> None:
        for process_id in self.process_ids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process_id, which)


def wall_time(command: Sequence[str | Path], **settings: str) -> Measurement:
    def run() -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment(**settings))
        return time.perf_counter() - start

    return run


def cpu_seconds(process_id: int) -> float:
    """What all the threads of a process have run so far, to the nanosecond."""
    threads = Path(f"/proc/{process_id}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def touched_bytes(process_id: int) -> int:
    """Private memory, and all the shared memory that the process has touched. Code and other files are left out."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return sum(int(size) for size in re.findall(r"^Rss(?:Anon|Shmem):\s+(\d+) kB", status, re.MULTILINE)) * 1024


def peak_bytes(process_id: int) -> int:
    """The most that has been resident, code included."""
    return (
        int(re.findall(r"^VmHWM:\s+(\d+) kB", Path(f"/proc/{process_id}/status").read_text(), re.MULTILINE)[0]) * 1024
    )


def as_time(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def as_rate(seconds: float) -> str:
    return f"{1e-6 / seconds:.3g} M/s"


def as_bandwidth(size: int) -> Callable[[float], str]:
    return lambda seconds: f"{size / seconds / 1e9:.3g} GB/s"


@dataclass(frozen=True)
class Goal:
    """A bound on a figure. For a comparison, `at_most` bounds a ratio of times and `at_least` a ratio of speeds."""

    at_most: float | None = None
    at_least: float | None = None

    def verdict(self, figure: float) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}: " + ("met" if figure <= self.at_most else "MISSED")
        if self.at_least is not None:
            return f"at least {self.at_least:g}: " + ("met" if figure >= self.at_least else "MISSED")
        return ""


def print_row(label: str, ours: str, baseline: str = "", ratio: str = "", verdict: str = "") -> None:
    print(f"{label:<52}{ours:>11}{baseline:>11}  {ratio:<22}{verdict}".rstrip(), flush=True)


def take_both(first: Measurement, second: Measurement) -> list[float]:
    """With no pause in between, if one benchmark does both."""
    if isinstance(first, Request) and isinstance(second, Request) and first.benchmark is second.benchmark:
        return first.benchmark.measure([first, second])
    return [first(), second()]


def compare(
    label: str,
    ours: Measurement,
    baseline: Measurement,
    goal: Goal = Goal(),
    rounds: int = 101,
    show: Callable[[float], str] = as_time,
) -> float:
    """Takes the two in turn, swapping who goes first. Returns a round's median ratio, and prints it with quartiles."""
    pairs = [take_both(ours, baseline) if number % 2 else take_both(baseline, ours)[::-1] for number in range(rounds)]
    ratios = [theirs / own if goal.at_least is not None else own / theirs for own, theirs in pairs]
    low, middle, high = statistics.quantiles(ratios, n=4)
    own_median, their_median = (statistics.median(side) for side in zip(*pairs))
    ratio = f"{middle:.2f} ({low:.2f} to {high:.2f})"
    print_row(label, show(own_median), show(their_median), ratio, goal.verdict(middle))
    return middle
