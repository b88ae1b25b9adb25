"""The measures of global arrays, teams and files."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Benchmark, Goal, as_bandwidth, as_rate, compare, peak_bytes, print_row
from setups import SHARED_MEMORY, TCP, Setup

ROOT = Path(__file__).resolve().parent.parent
FILE_SIZE = 2 << 30

# Each network, with the component that carries MPI's one-sided operations over it.
NETWORKS = {"Shared memory": [*SHARED_MEMORY, "--mca", "osc", "sm"], "TCP": [*TCP, "--mca", "osc", "pt2pt"]}


def start_ferry(setup: Setup, network: str, **settings: str) -> Benchmark:
    if network == "TCP":
        return setup.ranks("global_with_ferry", TCP, 2, FERRY_TRANSPORT="mpi", **settings)
    return Benchmark([setup.programs / "global_with_ferry"], FERRY_TARGETS="1", FERRY_BIND="cores", **settings)


def pairs(setup: Setup, **settings: str) -> Iterator[tuple[str, Benchmark, Benchmark]]:
    """On each network: its name, ferry's job and MPI's."""
    if not (setup.programs / "global_with_mpi").exists():
        return print_row("Global arrays", "not run", verdict="MPI or FFTW's MPI library was not found")
    for network, flags in NETWORKS.items():
        with start_ferry(setup, network, **settings) as ferry:
            with setup.ranks("global_with_mpi", flags, 2, **settings) as mpi:
                yield network, ferry, mpi


def lines_of_code(path: str) -> int:
    lines = (line.strip() for line in (ROOT / path).read_text().splitlines())
    return sum(1 for line in lines if line and not line.startswith(("//", "#", "namespace", "}  // namespace")))


def solvers(setup: Setup) -> None:
    for network, ferry, mpi in pairs(setup):
        for label, request, most in (
            ("a Jacobi step on 1024 x 1024", ("jacobi", 200, 1024), 1.05),
            ("CG on a Laplacian of 64^3 rows", ("cg", 1, 64), 1.05),
            ("FFT of 128^3, against FFTW's", ("fft", 3, 128), 1.2),
        ):
            ours, theirs = ferry.measurement(*request), mpi.measurement(*request)
            compare(f"{network}: {label}", ours, theirs, Goal(at_most=most), 41)
    for name in ("jacobi", "cg"):
        our_lines = lines_of_code(f"examples/{name}/solver.hpp")
        their_lines = lines_of_code(f"benchmarks/global/{name}_mpi.hpp")
        label = f"Lines of the {name} solver, serial part apart"
        print_row(label, str(our_lines), str(their_lines), f"{our_lines / their_lines:.2f}")


def teams(setup: Setup) -> None:
    for network, ferry, mpi in pairs(setup):
        count = 20_000 if network == "TCP" else 1_000_000
        ours, theirs = ferry.measurement("update", 1_000_000, 1 << 20), mpi.measurement("update", count, 1 << 20)
        compare(f"{network}: random adds, against MPI_Accumulate", ours, theirs, Goal(at_least=2), 21, as_rate)
        with contextlib.ExitStack() as stack:
            pair = stack.enter_context(setup.ranks("two_cores", SHARED_MEMORY)) if network != "TCP" else None
            for name in ("barrier", "allreduce"):
                ours = pair.measurement(name, 5000) if pair else ferry.measurement(name, 1000)
                theirs = pair.measurement(f"mpi_{name}", 5000) if pair else mpi.measurement(name, 1000)
                compare(f"{network}: {name}", ours, theirs, Goal(at_most=1.2), 201)


def files(setup: Setup) -> None:
    """In the build folder, which unlike /tmp is seldom in memory."""
    with tempfile.TemporaryDirectory(dir=setup.programs) as folder:
        for network, ferry, mpi in pairs(setup, BENCH_FOLDER=folder):
            through = "MPI-IO" if network == "TCP" else "No launcher"
            for form, suffix in ((".npy", ""), ("HDF5", "_hdf5")):
                for label, action, is_cached in (("save", "save", 0), ("load", "load", 0), ("cached load", "load", 1)):
                    ours = ferry.measurement(action + suffix, is_cached, FILE_SIZE)
                    theirs = mpi.measurement(action, is_cached, FILE_SIZE)
                    show = as_bandwidth(FILE_SIZE)
                    compare(f"{through}: {label} of 2 GiB, {form}", ours, theirs, Goal(at_least=0.9), 7, show)
            extra = 100 * (sum(map(peak_bytes, ferry.process_ids)) / FILE_SIZE - 1)
            print_row(f"{through}: peak memory beyond the array", f"{extra:.1f} %", verdict=Goal(10).verdict(extra))
