"""Compiles snippets against ferry's public headers."""

import tempfile
from pathlib import Path

from harness import ROOT, run, setting, tool


def find_compiler(name):
    """The start of a command that checks a source file."""
    if name == "nvcc":
        flags = ["--extended-lambda", "--expt-relaxed-constexpr", "-x", "cu", "-c", "-o", "/dev/null"]
        return [tool("nvcc"), *flags]
    return [setting("CXX") if name == "own" else tool(name), "-fsyntax-only"]


def compile_source(compiler, source, *flags, status=0):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "snippet.cpp"
        file.write_text(source)
        return run([*compiler, "-std=c++20", f"-I{ROOT}/include", *flags, file], status=status)
