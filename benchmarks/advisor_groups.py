"""The tutorial's blast: its port against the serial code, and what `ferry advise` predicts and costs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import Goal, Measurement, compare, environment, print_row, wall_time
from setups import Setup

ROOT = Path(__file__).resolve().parent.parent
BLAST = ["48", "100"]
TWO_TARGETS = {"FERRY_TARGETS": "2"}


def predicted_speed_up(tools: Path, program: Path) -> float:
    """On the targets that the port gets."""
    profile, advice = program.with_name("profile.json"), program.with_name("advice.json")
    wall_time([tools / "ferry", "probe", "--json", profile], **TWO_TARGETS)()
    command: list[str | Path] = [tools / "ferry", "advise", "--profile", profile, "--json", advice, "--", program]
    subprocess.run([*command, *BLAST], check=True, capture_output=True, env=environment())
    return float(json.loads(advice.read_text())["speed_up"])


def judge_advice(tools: Path, serial: Measurement, measured_speed_up: float) -> None:
    sources = [ROOT / "examples/sedov" / name for name in ("serial.cpp", "blast.cpp")]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "sedov_serial"
        subprocess.run(
            [tools / "ferry-c++", "-std=c++20", "-O3", f"-I{ROOT}/include", *sources, "-o", program], check=True
        )
        predicted = predicted_speed_up(tools, program)
        error = max(predicted / measured_speed_up, measured_speed_up / predicted)
        label = "Sedov: predicted speed-up, against measured"
        print_row(label, f"{predicted:.2f}", f"{measured_speed_up:.2f}", f"{error:.2f}", Goal(at_most=2).verdict(error))
        analysis = wall_time([tools / "ferry", "advise", "--", program, *BLAST])
        compare("Sedov: the whole analysis, against a plain run", analysis, serial, Goal(at_most=8), 3)


def sedov(setup: Setup) -> None:
    examples, tools = setup.programs.parent / "examples", setup.programs.parent / "tools"
    serial = wall_time([examples / "sedov_serial", *BLAST])
    ported = wall_time([examples / "sedov", *BLAST], **TWO_TARGETS)
    speed_up = compare("Sedov: loops on two targets, against serial", ported, serial, Goal(at_least=1.7), 9)
    on_one = wall_time(["taskset", "-c", str(min(os.sched_getaffinity(0))), examples / "sedov", *BLAST])
    compare("The same, against the port on one core", ported, on_one, Goal(at_least=1.7), 9)
    launch = [setup.mpirun, "--oversubscribe", "--bind-to", "none", "-n", "3"]
    over_mpi = wall_time([*launch, examples / "sedov", *BLAST], FERRY_TRANSPORT="mpi")
    compare("Sedov: two targets over MPI, against serial", over_mpi, serial, Goal(at_least=1), 5)
    if (tools / "ferry-c++").exists():
        judge_advice(tools, serial, speed_up)
    else:
        print_row("Sedov: predicted speed-up", "not run", verdict="ferry advise was not built")
