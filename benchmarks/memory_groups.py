"""The measures of making and dropping memory."""

from harness import Benchmark, Goal, compare
from setups import PINNED, TCP, Setup

# A label, the bytes, and the repetitions in one measurement.
SIZES = (("16 kB", 16_000, 5000), ("1.7 MB", 1_700_000, 50))


def against_calloc(job: Benchmark, measure: str, where: str, goal: Goal, fewer: int = 1) -> None:
    for label, size, count in SIZES:
        ours, theirs = (job.measurement(name, count // fewer, size) for name in (measure, "calloc_and_call"))
        compare(f"Buffer of {label} {where}, against calloc", ours, theirs, goal, 51)


def buffers(setup: Setup) -> None:
    """The baseline also touches each page, and makes one call."""
    with Benchmark([setup.programs / "buffers"], **PINNED) as job:
        against_calloc(job, "buffer_from_host", "from the host", Goal(at_least=0.5))
        against_calloc(job, "buffer_on_own_target", "on its target", Goal(at_least=0.5))
    with setup.ranks("buffers", TCP, FERRY_TRANSPORT="mpi") as job:
        against_calloc(job, "buffer_from_host", "over TCP", Goal(at_least=0.5), fewer=5)


def scratch(setup: Setup) -> None:
    with Benchmark([setup.programs / "buffers"], FERRY_TARGETS="1") as both:
        for name, size in (("16 kB", 16_000), ("1.7 MB", 1_700_000)):
            ours, theirs = (both.measurement(measure, 20_000, size) for measure in ("scratch", "malloc_and_free"))
            compare(f"Scratch of {name}, against malloc and free", ours, theirs, Goal(at_least=1))
