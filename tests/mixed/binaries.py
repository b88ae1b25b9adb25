"""Jobs whose processes run different binaries: the right function runs, or the error names it."""

import shutil
from pathlib import Path

from builds import arm_target, build_native, outcomes
from harness import Test, job_variables, main, mpirun, open_mpirun, require, run, setting, tool

PORTABLE = {
    "named": "49",
    "object": "3",
    "values": "1",
    "long double": "1",
    "exception": "error thrown there",
    "call back": "25",
    "buffer": "100000",
    "remote": "3",
    "map": "9",
    "reduce": "12",
    "first twin": "1",
    "second twin": "2",
}
SAME_BINARY = {"missing": "1", "lambda": "1", "pointer": "9", "mapped pointer": "16", "method": "3", "ambiguous": "12"}
OTHER_BINARY = {
    "missing": r"only_on_host.* lacks it",
    "lambda": r"show_other_cases.*lambda.*ferry::fn<f>",
    "pointer": r"square\(int\).*ferry::fn<f>",
    "mapped pointer": r"square\(int\).*ferry::fn<f>",
    "method": r"counter::add\(int\).*ferry::fn<f>",
    "changed": r"changed\(int\).* lacks it",
    "ambiguous": r"namesake.*ambiguous",
}


def host():
    # With no build ID, a binary is known by its content.
    return build_native("host", setting("CXX"), "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--build-id=none")


def clang_target():
    return build_native("clang", tool("clang++-19"), "-DCMAKE_CXX_FLAGS=-DOTHER_BUILD")


def stripped(program):
    copy = program.with_name("stripped")
    shutil.copy(program, copy)
    run([tool("strip"), copy])
    return copy


class Binaries(Test):
    def expect_values(self, found, expected):
        self.assertEqual({name: found[name] for name in expected}, expected)

    def expect_other_binary(self, found):
        self.expect_values(found, PORTABLE)
        for name, pattern in OTHER_BINARY.items():
            self.assertRegex(found[name], f"^error ferry: .*{pattern}")

    def expect_libraries(self, found):
        self.assertRegex(found["not loaded"], "^error .*plugin_triple.*libplugin.so")
        self.expect_values(found, {"loaded": "6", "library lambda": "42"})

    def test_one_binary_runs_everything_even_stripped(self):
        program = host()
        for command in ("", str(stripped(program))):
            found = outcomes(run([program, program.with_name("libplugin.so")], FERRY_TARGET_COMMAND=command))
            self.expect_values(found, PORTABLE | SAME_BINARY)
            self.expect_libraries(found)

    def test_a_stripped_target_from_another_compiler(self):
        program = host()
        command = str(stripped(clang_target()))
        found = outcomes(run([program, program.with_name("libplugin.so")], FERRY_TARGET_COMMAND=command))
        self.expect_other_binary(found)
        self.expect_libraries(found)

    def test_another_compiler_under_mpirun(self):
        command = [mpirun(), "-n", 1, host(), ":", "-n", 2, clang_target()]
        for transport in ("auto", "mpi"):
            self.expect_other_binary(outcomes(run(command, **job_variables(transport))))

    def test_another_instruction_set(self):
        found = outcomes(run([host()], FERRY_TARGET_COMMAND=" ".join(arm_target())))
        self.expect_other_binary(found)
        self.assertEqual(found["isa"], "aarch64")
        self.assertRegex(found["long double buffer"], "^error .*another layout")

    def test_another_instruction_set_under_mpirun(self):
        root = Path(setting("ARM_MPI_ROOT"))
        require((root / "usr/lib/aarch64-linux-gnu/libmpi.so.40").exists(), "needs Open MPI for AArch64")
        command = [open_mpirun(), "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
        command += ["-n", 1, host(), ":", "-n", 1, *arm_target(root)]
        for transport in ("auto", "mpi"):
            found = outcomes(run(command, **job_variables(transport)))
            self.expect_other_binary(found)
            self.assertEqual(found["isa"], "aarch64")


main()
