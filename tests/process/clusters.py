"""Several nodes, many targets, NUMA, and ferry inside an MPI program."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from harness import Test, job_variables, main, mpirun, open_mpirun, require, run, scenario, setting, tool, unsanitized

# Enters a namespace, and takes its name as the host name.
AGENT = """#!/bin/sh
node=$1
shift
exec ip netns exec "$node" unshare --uts sh -c "echo $node >/proc/sys/kernel/hostname; $*"
"""


@contextlib.contextmanager
def two_nodes():
    """Two network namespaces with a cable between them. Yields their names."""
    ip = tool("ip")
    names = [f"ferry-{os.getpid()}-{letter}" for letter in "ab"]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            require(subprocess.run([ip, "netns", "add", name]).returncode == 0, "cannot make a network namespace")
            cleanup.callback(run, [ip, "netns", "delete", name])
        run([ip, "-n", names[0], "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", names[1]])
        for number, name in enumerate(names, 1):
            run([ip, "-n", name, "address", "add", f"10.77.0.{number}/24", "dev", "cable"])
            for device in ("lo", "cable"):
                run([ip, "-n", name, "link", "set", device, "up"])
        yield names


class Clusters(Test):
    def test_shared_memory_and_mpi_carry_one_job_over_two_nodes(self):
        open_mpirun()
        with two_nodes() as names, tempfile.TemporaryDirectory() as folder:
            agent = Path(folder) / "agent"
            agent.write_text(AGENT)
            agent.chmod(0o755)
            launcher = [agent, names[0], mpirun(), "-H", f"{names[0]}:2,{names[1]}:2", "--bind-to", "none"]
            launcher += ["--mca", "plm_rsh_agent", agent, "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
            variables = job_variables("auto") | {f"OMPI_MCA_{part}_tcp_if_include": "cable" for part in ("btl", "oob")}

            found = [line.split() for line in run([*launcher, *scenario("nodes")], **variables).stdout.splitlines()]
            self.assertEqual([name for name, _ in found], [names[0], names[0], names[1], names[1]])
            self.assertEqual([memory == found[0][1] for _, memory in found], [True, True, False, False])
            self.assertEqual(found[2], found[3])
            suites = "graphs.*:copies.*" if "-fsanitize" in setting("CXX_FLAGS") else "*"
            job_tests = [setting("JOB_TESTS"), f"--gtest_filter={suites}"]
            self.assertIn("[  PASSED  ]", run([*launcher, *job_tests], timeout=300, **variables).stdout)
            if setting("SIMULATOR") and "-fsanitize" not in setting("CXX_FLAGS"):
                device_tests = [
                    setting("DEVICE_TESTS"),
                    "--gtest_filter=device_memory.*:device_calls.*:device_graphs.*",
                ]
                result = run([*launcher, *device_tests], timeout=300, TEST_DEVICE="cuda", **variables)
                self.assertIn("[  PASSED  ]", result.stdout)

    def test_a_broadcast_costs_each_process_a_logarithm(self):
        unsanitized()
        for targets, logarithm in ((3, 2), (15, 4), (64, 7)):
            counts = run(scenario("broadcast_messages"), FERRY_TARGETS=str(targets)).stdout.split()
            self.assertEqual(list(map(int, counts))[::2], [logarithm, targets])
            self.assertLess(int(counts[1]), logarithm)

    def test_targets_spread_over_numa_nodes(self):
        require(setting("HWLOC"), "ferry was built without hwloc")
        require({0, 1} <= os.sched_getaffinity(0), "needs CPUs 0 and 1")
        command = [tool("taskset"), "-c", "0,1", *scenario("processes")]
        for mode, expected in (("auto", ["2", "1", "1"]), ("none", ["2", "2", "2"])):
            result = run(command, FERRY_BIND=mode, FERRY_TARGETS="2", HWLOC_SYNTHETIC="numa:2 core:1 pu:1")
            self.assertEqual([line.split()[2] for line in result.stdout.splitlines()], expected)

    def test_inside_an_mpi_program(self):
        for transport in ("auto", "mpi"):
            result = run([mpirun(), "-n", 5, setting("INSIDE_MPI")], **job_variables(transport))
            self.assertEqual("".join(result.stdout.split()), "right" * 5)

    def test_an_mpi_without_thread_support_is_refused(self):
        result = run([mpirun(), "-n", 2, setting("INSIDE_MPI"), "single"], status=None, **job_variables("auto"))
        self.assertIn("MPI_THREAD_MULTIPLE", result.stderr)


main()
