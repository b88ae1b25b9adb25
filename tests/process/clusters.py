"""Several nodes, many targets, NUMA, and ferry inside an MPI program."""

import os

from harness import Test, built, job_variables, main, mpirun, require, run, scenario, setting, tool, unsanitized
from nodes import two_nodes


class Clusters(Test):
    def test_shared_memory_and_mpi_carry_one_job_over_two_nodes(self):
        with two_nodes() as (names, run_on_both):
            found = [line.split() for line in run_on_both(scenario("nodes")).stdout.splitlines()]
            self.assertEqual([name for name, _ in found], [names[0], names[0], names[1], names[1]])
            self.assertEqual([memory == found[0][1] for _, memory in found], [True, True, False, False])
            self.assertEqual(found[2], found[3])
            suites = "graphs.*:copies.*:global_arrays.*" if "-fsanitize" in setting("CXX_FLAGS") else "*"
            job_tests = [built("tests/job_tests"), f"--gtest_filter={suites}"]
            self.assertIn("[  PASSED  ]", run_on_both(job_tests).stdout)
            if setting("SIMULATOR") and "-fsanitize" not in setting("CXX_FLAGS"):
                device_tests = [
                    built("tests/device/device_tests"),
                    "--gtest_filter=device_memory.*:device_calls.*:device_graphs.*",
                ]
                self.assertIn("[  PASSED  ]", run_on_both(device_tests, TEST_DEVICE="cuda").stdout)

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
