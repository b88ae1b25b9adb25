"""Builds this folder's programs with other compilers and flags."""

import fcntl
import platform
from pathlib import Path

from compilers import IN_FEW_UNITS
from harness import ROOT, require, run, setting, tool

ARM_ROOT = "/usr/aarch64-linux-gnu"


def build(name, *options, program="program"):
    """Kept between tests, which may run at once."""
    folder = Path(setting("BUILD")) / "tests/mixed" / name
    folder.mkdir(parents=True, exist_ok=True)
    targets = ["program", "plugin"] if program == "program" else [program]
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run([setting("CMAKE"), "-S", ROOT / "tests/mixed", "-B", folder, *options])
        run([setting("CMAKE"), "--build", folder, "-j2", "--target", *targets], timeout=540)
    return folder / program


def build_native(name, compiler, *options, program="program"):
    return build(name, f"-DCMAKE_CXX_COMPILER={compiler}", f"-DLIBRARY={setting('LIBRARY')}", *options, program=program)


def arm_target(root=ARM_ROOT, program="program"):
    """The command that runs it."""
    require(platform.machine() == "x86_64", "needs an x86-64 host")
    tool("aarch64-linux-gnu-g++")
    emulator = [tool("qemu-aarch64"), "-L", str(root)]
    options = [f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/aarch64-linux-gnu.cmake", *IN_FEW_UNITS, "-DFERRY_WITH_HDF5=OFF"]
    options += [f"-DFERRY_MPI_INCLUDE_DIR={setting('MPI_INCLUDE')}", "-DFERRY_MPI_LIBRARY=libmpi.so.40"]
    return [*emulator, str(build("arm", "-DCMAKE_CXX_FLAGS=-DOTHER_BUILD", *options, program=program))]


def outcomes(result):
    return dict(line.split(": ", 1) for line in result.stdout.splitlines())
