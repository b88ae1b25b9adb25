"""Calls that use the host's globals and environment get the host's values, or an error that names what they lack."""

import os
import re

from builds import arm_target, build_native, outcomes
from harness import Test, main, run, run_job, setting, tool, unsanitized

WAYS = ("call", "levels", "pointer", "function", "virtual", "nested", "lambda", "argument", "map", "broadcast")
WAYS += ("method", "virtual method", "spmd", "task", "thread", "loop")
VARIABLES = ("file_static", "gravity", "parameters::scale", "settings", "singleton()::only", "table", "weights")
VARIABLES += ("title", "block", "law", "library_exported", "library_private")
REFUSED = {name: name for name in VARIABLES}
REFUSED |= {"huge changed": "huge", "of_caller": "show_kinds_of_variable()::of_caller"}
REFUSED |= {f"{when} {way}": "viscosity" for when in ("set", "reset") for way in WAYS}
# These are told by their elements, which an emulator gives no safe way to read.
REFUSED_BY_ELEMENTS = {"presized": "presized", "vector changed again": "weights", "string changed again": "title"}
VALUES = {f"untouched {way}": "0" for way in WAYS} | {f"broadcast {way}": "2" for way in WAYS}
VALUES |= {
    "unrelated": "4",
    "unrelated method": "4",
    "vector after broadcast": "3",
    "string after broadcast": "40",
    "huge at first": "0",
    "queued": "5050",
    "counter": "2",
    "counter read": "2",
    "counter of an idle target": "0",
    "scratch": "400",
    "scratch again": "400",
    "resumed": "one unset 7",
    "cache cleared": "4",
    "cache": "16",
    "vector cleared": "4",
    "vector read": "4",
    "statics": "4",
    "mutex": "16",
    "stream": "4",
    "call back": "1",
    "call back again": "2",
    "neighbour": "4",
    "set to what it was": "36",
    "current_path": "one unset 7",
    "call before chdir": "one unset 7",
    "chdir": "two set 63",
    "nested chdir": "two set 63",
    "task chdir": "one unset 63",
}


def build_state(name, compiler, flags):
    unsanitized()
    return build_native(f"state_{name}", compiler, f"-DCMAKE_CXX_FLAGS={flags}", program="state")


def unoptimised():
    return build_state("unoptimised", setting("CXX"), "-O0")


class HostState(Test):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)

    def expect(self, result, refused=REFUSED | REFUSED_BY_ELEMENTS):
        found = outcomes(result)
        self.assertEqual({name: found[name] for name in VALUES}, VALUES)
        for name, variable in refused.items():
            pattern = f"^error ferry: a call on target . uses the global variable '{re.escape(variable)}'.*broadcast"
            self.assertRegex(found[name], pattern, name)
        self.assertRegex(found["no directory"], "^error ferry: target 1 cannot follow the host .* removed")
        self.assertEqual(found["fchdir"], f"{self.folder.name} unset 63")

    def test_unoptimised_on_each_transport(self):
        for transport in self.transports():
            self.expect(run_job([unoptimised()], transport, targets=3))

    def test_optimised_at_fixed_addresses(self):
        self.expect(run([build_state("fixed", setting("CXX"), "-O2 -fno-pie -no-pie")]))

    def test_optimised_by_clang(self):
        self.expect(run([build_state("clang", tool("clang++-19"), "-O2")]))

    def test_on_aarch64(self):
        command = arm_target(program="state")
        self.expect(run(command, FERRY_TARGET_COMMAND=" ".join(command)), REFUSED)

    def test_a_crash_for_lack_of_a_global_names_it(self):
        found = outcomes(run([unoptimised(), "crash"], status="any"))
        self.assertRegex(found["crash"], "^error .*SIGSEGV.*'weights'")


main()
