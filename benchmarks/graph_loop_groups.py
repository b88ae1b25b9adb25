"""The measures of a graph's loops. ferry has its default settings and checks, unless a row says otherwise."""

from harness import Benchmark, Goal, Measurement, compare, print_row
from setups import TCP, Setup

MESHES = ("edges", "hexahedra")
MESH_SIDE = 100


def start_ferry(setup: Setup, **settings: str) -> Benchmark:
    return Benchmark([setup.programs / "graph_loops_with_ferry"], **settings)


def better_of_atomics_and_gather(openmp: Benchmark, mesh: str) -> tuple[str, Measurement]:
    ways = {way: openmp.measurement(f"{mesh}_{way}", 8, MESH_SIDE) for way in ("atomics", "gather")}
    return min(ways.items(), key=lambda way: min(way[1]() for _ in range(3)))


def graph_loops(setup: Setup) -> None:
    if not (setup.programs / "graph_loops_with_openmp").exists():
        return print_row("Loops of a graph", "not run", verdict="OpenMP was not found")
    with (
        start_ferry(setup) as ferry,
        Benchmark([setup.programs / "graph_loops_with_openmp"], OMP_PROC_BIND="true") as openmp,
    ):
        for place, side, count, least in (("from memory", 4000, 12, 0.97), ("in cache", 300, 2000, 0.85)):
            ours, theirs = (each.measurement("stencil", count, side) for each in (ferry, openmp))
            compare(f"Graph: stencil {place}, against OpenMP", ours, theirs, Goal(at_least=least), 15)
        for mesh in MESHES:
            way, baseline = better_of_atomics_and_gather(openmp, mesh)
            ours = ferry.measurement(mesh, 8, MESH_SIDE)
            compare(f"Graph: mesh of {mesh}, against OpenMP's {way}", ours, baseline, Goal(at_least=0.95), 21)
        ours, theirs = (each.measurement("cg", 1, 64) for each in (ferry, openmp))
        compare("Graph: CG on 64^3 CSR rows, against OpenMP", ours, theirs, Goal(at_least=0.95), 21)


def graph_loops_tcp(setup: Setup) -> None:
    if not (setup.programs / "global_with_mpi").exists():
        return print_row("Loops of a graph over TCP", "not run", verdict="MPI or FFTW's MPI library was not found")
    with (
        setup.ranks("graph_loops_with_ferry", TCP, FERRY_TRANSPORT="mpi") as ferry,
        setup.ranks("global_with_mpi", TCP) as mpi,
    ):
        for label, request in (
            ("a Jacobi step on 1024 x 1024", ("jacobi", 200, 1024)),
            ("CG on 64^3 rows", ("cg", 1, 64)),
        ):
            ours, theirs = ferry.measurement(*request), mpi.measurement(*request)
            compare(f"Graph over TCP: {label}", ours, theirs, Goal(at_least=0.9), 21)


def graph_loop_costs(setup: Setup) -> None:
    with (
        start_ferry(setup, FERRY_TARGETS="2") as ferry,
        Benchmark([setup.programs / "tasks_with_ferry"], FERRY_TARGETS="2") as tasks,
    ):
        ours, task = ferry.measurement("empty", 20_000, 24_000), tasks.measurement("stencil", 40_000, 0)
        compare("Empty loop, against an empty task; 2 targets", ours, task, Goal(at_least=0.5), 21)

    with start_ferry(setup) as ferry, start_ferry(setup, FERRY_CHECK="all") as checked:
        for mesh in MESHES:
            run = ferry.measurement(mesh, 8, MESH_SIDE)
            ours = checked.measurement(f"{mesh}_footprints", 1, MESH_SIDE)
            compare(f"Footprints of {mesh}, against a run", ours, run, Goal(at_most=10), 7)
            ours = checked.measurement(mesh, 1, MESH_SIDE)
            compare(f"Checked run on {mesh}, against a run", ours, run, Goal(at_most=20), 7)


def graph_loop_counts(setup: Setup) -> None:
    def count(measure: str, steps: int, side: int, **settings: str) -> float:
        with Benchmark([setup.programs / "graph_loop_counts"], **settings) as job:
            return job.measurement(measure, steps, side)()

    many, few = (count("messages", 100, 1500, FERRY_TARGETS=targets) for targets in ("64", "4"))
    label = "Host's messages in a step: 64 targets, against 4"
    print_row(label, f"{many:.1f}", f"{few:.1f}", f"{many / few:.2f}", Goal(at_most=3).verdict(many / few))

    part, whole = (count("device_bytes", 1, MESH_SIDE, FERRY_EMULATED_GPUS=gpus) / 2**20 for gpus in ("4", "1"))
    label = "Memory for a mesh: 1 of 4 emulated GPUs, against 1"
    verdict = Goal(at_most=0.35).verdict(part / whole)
    print_row(label, f"{part:.1f} MiB", f"{whole:.1f} MiB", f"{part / whole:.2f}", verdict)
