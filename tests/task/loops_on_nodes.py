"""A graph's loops on two nodes, each with two processes."""

from harness import Test, built, main
from nodes import two_nodes


class LoopsOnNodes(Test):
    def check(self, suites, **variables):
        with two_nodes() as (_, run_on_both):
            command = [built("tests/task/loop_tests"), "--gtest_color=no", f"--gtest_filter={suites}"]
            result = run_on_both(command, **variables)
        self.assertRegex(result.stdout, r"\[  PASSED  \] [1-9]")

    def test_cpus(self):
        self.check("graph_loops.*:cpu_graph_loops.*")

    def test_emulated_gpus_beside_cpus(self):
        suites = "graph_loops.*mesh*:graph_loops.*two_dimensions:graph_loops.*part*"
        self.check(suites, TEST_DEVICE="emulated", TEST_BESIDE_CPUS="1", FERRY_EMULATED_GPUS="1")


main()
