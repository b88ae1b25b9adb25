"""Scans and sorts on a CPU, beside the standard library's."""

import itertools

from harness import Benchmark, Goal, compare, print_row
from setups import Setup

TYPES = ("int32", "int64", "double")
LARGE = 10_000_000


def algorithms(setup: Setup) -> None:
    program = setup.programs / "algorithms"
    if not program.exists():
        return print_row("Scans and sorts", "not run", verdict="TBB was not found")
    with Benchmark([program]) as ferry, Benchmark([program]) as standard:

        def against_standard(label: str, measure: str, count: int, size: int, goal: Goal, rounds: int) -> None:
            """The baseline is the faster of the serial algorithm and that of std::execution::par."""
            ways = [standard.measurement(f"{way}/{measure}", count, size) for way in ("serial", "parallel")]
            faster = min(ways, key=lambda way: min(way() for _ in range(2)))
            name = "serial" if faster is ways[0] else "TBB"
            ours = ferry.measurement(f"ferry/{measure}", count, size)
            compare(f"{label}, against {name}", ours, faster, goal, rounds)

        for kind in TYPES:
            against_standard(f"Scan of 10^7 {kind}", f"scan/{kind}", 4, LARGE, Goal(at_least=1), 31)
        for (work, label), kind in itertools.product((("keys", "keys"), ("pairs", "keys with values")), TYPES):
            against_standard(f"Sort of 10^7 {kind} {label}", f"{work}/{kind}", 1, LARGE, Goal(at_least=1.5), 5)
        for size in (100, 1000, 100_000):
            against_standard(f"Scan of {size} int32", "scan/int32", 2_000_000 // size, size, Goal(at_least=0.8), 31)
            against_standard(f"Sort of {size} double keys", "keys/double", 200_000 // size, size, Goal(at_least=1), 15)
