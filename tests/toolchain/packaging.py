"""ferry as another project uses it."""

import re
import tempfile
from pathlib import Path

from compilers import IN_FEW_UNITS
from harness import ROOT, Test, main, mpirun, require, run, run_job, setting, tool
from nodes import two_nodes

PASSED_WITH_GPUS = r"^GPUs used: \d+\n[1-9]\d* passed, 0 failed\n$"


class Packaging(Test):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def build(self, find_ferry, sources, *options, languages="CXX"):
        """Returns the folder that holds one program per source."""
        lines = ["cmake_minimum_required(VERSION 3.21)", f"project(user LANGUAGES {languages})", *find_ferry]
        for source in sources:
            lines.append(f'add_executable({source.stem} "{source}")')
            lines.append(f"target_link_libraries({source.stem} PRIVATE ferry::ferry)")
        (self.folder / "CMakeLists.txt").write_text("\n".join(lines))
        build = self.folder / "build"
        run([setting("CMAKE"), "-S", self.folder, "-B", build, f"-DCMAKE_CXX_COMPILER={setting('CXX')}", *options])
        run([setting("CMAKE"), "--build", build, "-j2"], timeout=280)
        return build

    def build_against_install(self, sources, *options, **settings):
        run([setting("CMAKE"), "--install", setting("BUILD"), "--prefix", self.folder / "first"])
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        find = ["find_package(ferry 0.1 REQUIRED)"]
        return self.build(find, sources, f"-DCMAKE_PREFIX_PATH={prefix}", *options, **settings)

    def test_the_installed_package_builds_the_readme_example(self):
        shown = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
        self.assertEqual(shown, (ROOT / "examples/dot.cpp").read_text())
        self.assertEqual(run([self.build_against_install([ROOT / "examples/dot.cpp"]) / "dot"]).stdout, "4000\n")
        if setting("COMMAND"):
            self.assertRegex(run([self.folder / "moved here/bin/ferry", "--version"]).stdout, r"^ferry \d")

    def test_acceptance_programs_pass_against_the_installed_package(self):
        folder = Path(require(setting("ACCEPTANCE"), "FERRY_ACCEPTANCE_DIR is not set"))
        build = self.build_against_install(
            [folder / f"{name}.cpp" for name in ("calls", "cluster", "global", "kernels", "tasks")]
        )
        passed = r"^[1-9]\d* passed, 0 failed\n$"
        self.assertRegex(run_job([build / "kernels"], "local", targets=1).stdout, PASSED_WITH_GPUS)
        self.assertRegex(run_job([build / "cluster"], "local", targets=3).stdout, passed)
        for transport in self.transports():
            for program in ("calls", "global", "tasks"):
                self.assertRegex(run_job([build / program], transport).stdout, passed)
        with two_nodes() as (_, run_on_both):
            self.assertRegex(run_on_both([build / "global"]).stdout, passed)

    def test_the_acceptance_kernels_pass_as_cuda_with_the_flags_that_the_package_exports(self):
        folder = Path(require(setting("ACCEPTANCE"), "FERRY_ACCEPTANCE_DIR is not set"))
        nvcc = require(setting("NVCC"), "nvcc is not in use")
        source = self.folder / "kernels.cu"
        source.write_text(f'#include "{folder}/kernels.cpp"\n')
        build = self.build_against_install([source], f"-DCMAKE_CUDA_COMPILER={nvcc}", languages="CXX CUDA")
        self.assertRegex(run_job([build / "kernels"], "local").stdout, PASSED_WITH_GPUS)

        loop = "ferry::parallel_for(1, [=] FERRY_KERNEL(std::size_t) { *x = unmarked(); });"
        source.write_text(f"#include <ferry/parallel.hpp>\nint unmarked();\nvoid f(int* x) {{ {loop} }}\n")
        refusal = run([setting("CMAKE"), "--build", build], status=None)
        self.assertRegex(refusal.stdout + refusal.stderr, "error.*calling a __host__ function.*unmarked")

    def test_fetch_content_builds_the_library_alone_and_without_mpi_refuses_a_launcher(self):
        require((ROOT / ".git").exists(), "not a git checkout")
        commit = run([tool("git"), "-C", ROOT, "rev-parse", "HEAD"]).stdout.strip()
        fetch = [
            "include(FetchContent)",
            f'FetchContent_Declare(ferry GIT_REPOSITORY "file://{ROOT}" GIT_TAG {commit})',
            "FetchContent_MakeAvailable(ferry)",
        ]
        options = ["-DBUILD_SHARED_LIBS=ON", *IN_FEW_UNITS]
        options += [f"-DFERRY_WITH_{part}=OFF" for part in ("MPI", "HDF5", "CUDA", "OPENCL")]
        build = self.build(fetch, [ROOT / "examples/dot.cpp", ROOT / "examples/kernels.cpp"], *options)
        built = {folder.name for folder in (build / "_deps/ferry-build").iterdir()}
        self.assertEqual(built & {"src", "tests", "tools", "examples", "benchmarks"}, {"src"})
        self.assertEqual(run([build / "dot"]).stdout, "4000\n")
        self.assertEqual(run([build / "kernels"]).stdout, "3000\n")
        refused = run([mpirun(), "-n", 4, build / "dot"], status=None)
        self.assertEqual(refused.stdout.count("4000"), 0)
        self.assertRegex(refused.stderr, "one of 4 processes.*built without MPI")


main()
