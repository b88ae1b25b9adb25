"""ferry as another project uses it."""

import re
import tempfile
from pathlib import Path

from harness import ROOT, Test, main, mpirun, require, run, run_job, setting, tool


class Packaging(Test):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def build(self, find_ferry, sources, *options):
        """Returns the folder that holds one program per source."""
        lines = ["cmake_minimum_required(VERSION 3.21)", "project(user LANGUAGES CXX)", *find_ferry]
        for source in sources:
            lines.append(f'add_executable({source.stem} "{source}")')
            lines.append(f"target_link_libraries({source.stem} PRIVATE ferry::ferry)")
        (self.folder / "CMakeLists.txt").write_text("\n".join(lines))
        build = self.folder / "build"
        run([setting("CMAKE"), "-S", self.folder, "-B", build, f"-DCMAKE_CXX_COMPILER={setting('CXX')}", *options])
        run([setting("CMAKE"), "--build", build, "-j2"], timeout=280)
        return build

    def build_against_install(self, sources):
        run([setting("CMAKE"), "--install", setting("BUILD"), "--prefix", self.folder / "first"])
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        return self.build(["find_package(ferry 0.1 REQUIRED)"], sources, f"-DCMAKE_PREFIX_PATH={prefix}")

    def test_the_installed_package_builds_the_readme_example(self):
        shown = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
        self.assertEqual(shown, (ROOT / "examples/dot.cpp").read_text())
        self.assertEqual(run([self.build_against_install([ROOT / "examples/dot.cpp"]) / "dot"]).stdout, "4000\n")

    def test_acceptance_programs_pass_against_the_installed_package(self):
        folder = Path(require(setting("ACCEPTANCE"), "FERRY_ACCEPTANCE_DIR is not set"))
        build = self.build_against_install([folder / "calls.cpp", folder / "cluster.cpp"])
        passed = r"^[1-9]\d* passed, 0 failed\n$"
        self.assertRegex(run_job([build / "cluster"], "local", targets=3).stdout, passed)
        for transport in self.transports():
            self.assertRegex(run_job([build / "calls"], transport).stdout, passed)

    def test_fetch_content_builds_the_library_alone_and_without_mpi_refuses_a_launcher(self):
        require((ROOT / ".git").exists(), "not a git checkout")
        commit = run([tool("git"), "-C", ROOT, "rev-parse", "HEAD"]).stdout.strip()
        fetch = [
            "include(FetchContent)",
            f'FetchContent_Declare(ferry GIT_REPOSITORY "file://{ROOT}" GIT_TAG {commit})',
            "FetchContent_MakeAvailable(ferry)",
        ]
        options = ["-DFERRY_WITH_MPI=OFF", "-DBUILD_SHARED_LIBS=ON", "-DCMAKE_UNITY_BUILD=ON"]
        build = self.build(fetch, [ROOT / "examples/dot.cpp"], *options)
        built = {folder.name for folder in (build / "_deps/ferry-build").iterdir()}
        self.assertEqual(built & {"src", "tests", "examples", "benchmarks"}, {"src"})
        self.assertEqual(run([build / "dot"]).stdout, "4000\n")
        refused = run([mpirun(), "-n", 4, build / "dot"], status=None)
        self.assertEqual(refused.stdout.count("4000"), 0)
        self.assertRegex(refused.stderr, "one of 4 processes.*built without MPI")


main()
