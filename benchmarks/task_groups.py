"""The measures of graphs and of tracing."""

import contextlib
import math
import os
import statistics
import tempfile
from collections.abc import Callable

from harness import Benchmark, Goal, Measurement, as_time, compare, peak_bytes, print_row
from setups import PINNED, SHARED_MEMORY, TCP, Setup, per_bounce

WORKERS = len(os.sched_getaffinity(0))


def start_baselines(setup: Setup, stack: contextlib.ExitStack) -> dict[str, list[Benchmark]]:
    """By name, each with the settings of which its best counts."""
    baselines: dict[str, list[Benchmark]] = {}
    starpu = setup.programs / "tasks_with_starpu"
    if starpu.exists():
        home = stack.enter_context(tempfile.TemporaryDirectory())
        quiet = {"STARPU_SILENT": "1", "STARPU_HOME": home, "STARPU_NOPENCL": "0", "STARPU_NCPU": str(WORKERS)}
        schedulers = ("lws", "eager")
        baselines["StarPU"] = [
            stack.enter_context(Benchmark([starpu], STARPU_SCHED=each, **quiet)) for each in schedulers
        ]
    else:
        print_row("Tasks, against StarPU", "not run", verdict="StarPU was not found")
    for name, program in (("OpenMP", "tasks_with_openmp"), ("LLVM OpenMP", "tasks_with_llvm_openmp")):
        if (setup.programs / program).exists():
            baselines[name] = [stack.enter_context(Benchmark([setup.programs / program], OMP_PROC_BIND="true"))]
    return baselines


def best_of(benchmarks: list[Benchmark], tasks: int, iterations: int) -> Measurement:
    return lambda: min(each.measurement("stencil", tasks, iterations)() for each in benchmarks)


def half_efficiency_size(efficiencies: list[tuple[float, float]]) -> float:
    """From pairs of task time and efficiency, by ascending time: where it passes a half for the last time."""
    below = [place for place, (_, efficiency) in enumerate(efficiencies) if efficiency < 0.5]
    if not below:
        return efficiencies[0][0]
    if below[-1] == len(efficiencies) - 1:
        return math.inf
    (short, low), (long, high) = efficiencies[below[-1] : below[-1] + 2]  # noqa: E203
    return float(short * (long / short) ** ((0.5 - low) / (high - low)))


def smallest_efficient_tasks(ferry: Benchmark, baselines: dict[str, list[Benchmark]]) -> None:
    """The efficiency is the share of the cores' time that goes into the tasks' own work."""
    runtimes = {"ferry": [ferry], **baselines}
    curves: dict[str, list[tuple[float, float]]] = {name: [] for name in runtimes}
    for iterations in (round(400 * 1.5**power) for power in range(10)):
        tasks = min(20_000, 60_000_000 // iterations)
        rounds = [
            {"work": ferry.measurement("work", 300, iterations)()}
            | {name: best_of(settings, tasks, iterations)() for name, settings in runtimes.items()}
            for _ in range(7)
        ]
        work = statistics.median(each["work"] for each in rounds)
        for name, curve in curves.items():
            curve.append((work, work / WORKERS / statistics.median(each[name] for each in rounds)))
    ours = half_efficiency_size(curves.pop("ferry"))
    for name, curve in curves.items():
        theirs = half_efficiency_size(curve)
        verdict = Goal(at_most=0.5).verdict(ours / theirs) if name == "StarPU" else ""
        shown = as_time(theirs) if math.isfinite(theirs) else "none"
        print_row(
            f"Smallest task at 50% efficiency, against {name}", as_time(ours), shown, f"{ours / theirs:.2f}", verdict
        )


def tasks(setup: Setup) -> None:
    with contextlib.ExitStack() as stack:
        ferry = stack.enter_context(Benchmark([setup.programs / "tasks_with_ferry"]))
        baselines = start_baselines(setup, stack)
        for name, settings in baselines.items():
            goal = Goal(at_most=0.333) if name == "StarPU" else Goal()
            compare(f"Empty task, against {name}", best_of([ferry], 40_000, 0), best_of(settings, 40_000, 0), goal, 21)
        smallest_efficient_tasks(ferry, baselines)


def task_growth(setup: Setup) -> None:
    with Benchmark([setup.programs / "tasks_with_ferry"]) as ferry:
        for measure, few, many, label in (
            ("wide_stencil", 16, 160, "160 tiles, against 16"),
            ("wide_stencil", 1000, 10_000, "10,000 tiles, against 1,000"),
            ("grid", 32, 101, "101 x 101 tiles, against 32 x 32"),
        ):
            dimensions = 2 if measure == "grid" else 1
            ours, fewer = (ferry.measurement(measure, max(20 * size**dimensions, 20_000), size) for size in (many, few))
            compare(f"Time per task: {label}", ours, fewer, Goal(at_most=1.5), 11)

    def peak_after(count: int) -> int:
        with Benchmark([setup.programs / "tasks_with_ferry"]) as job:
            job.measurement("stencil", count, 3000)()
            return sum(peak_bytes(process) for process in job.process_ids)

    late, early = peak_after(10_000_000), peak_after(1_000_000)
    label = "Peak memory: 10 million tasks, against 1 million"
    print_row(label, f"{late / 2**20:.1f} MiB", f"{early / 2**20:.1f} MiB", f"{late / early:.2f}")


def cholesky(setup: Setup) -> None:
    if not (setup.programs / "cholesky").exists():
        return print_row("Cholesky", "not run", verdict="OpenBLAS was not found")
    order = 8000
    show: Callable[[float], str] = lambda seconds: f"{order**3 / 3e9 / seconds:.0f} Gflop/s"  # noqa: E731
    with Benchmark([setup.programs / "cholesky"]) as both:
        ours, theirs = both.measurement("tasks", order, 500), both.measurement("openblas", order)
        compare("Cholesky of order 8,000, against OpenBLAS", ours, theirs, Goal(at_least=0.95), 7, show)


def overlap(setup: Setup) -> None:
    """A target reads 8 MiB from the host for each task, and computes for as long as that takes."""
    for name, network, goal in (("MPI", SHARED_MEMORY, Goal(at_least=80)), ("MPI over TCP on loopback", TCP, Goal())):
        command = [setup.mpirun, "-n", "2", "--bind-to", "none", *network, str(setup.programs / "tasks_with_ferry")]
        with Benchmark(command, FERRY_TRANSPORT="mpi") as ferry:
            seconds_per_iteration = ferry.measurement("work", 100, 100_000)() / 100_000
            ferry.measurement("stale_data", 1)()
            rounds = []
            for _ in range(15):
                move = ferry.measurement("stale_data", 1)()
                iterations = round(move / seconds_per_iteration)
                work, both = ferry.measure(
                    [ferry.measurement(f"{each}_data", 1, iterations) for each in ("fresh", "stale")]
                )
                rounds.append((100 * (move + work - both) / move, both, move + work))
        hidden, both, in_turn = (statistics.median(column) for column in zip(*rounds))
        print_row(f"Transfers hidden, {name}", as_time(both), as_time(in_turn), f"{hidden:.0f} %", goal.verdict(hidden))


def tracing(setup: Setup) -> None:
    """Few enough calls that the trace keeps them all."""
    with tempfile.TemporaryDirectory() as folder:
        with setup.ferry(**PINNED) as plain, setup.ferry(FERRY_TRACE=f"{folder}/trace.json", **PINNED) as traced:
            label = "Round trip traced, against untraced (in bounces)"
            compare(label, per_bounce(traced), per_bounce(plain), Goal(at_most=2), 61, lambda bounces: f"{bounces:.2f}")
