"""Whole programs for HAM-Offload."""

from harness import Test, built, main, run, run_job


class HamPrograms(Test):
    def test_the_rules_hold_and_targets_go_on_after_an_explicit_start(self):
        for transport in self.transports():
            output = run_job([built("tests/ham_tests"), "--gtest_color=no"], transport).stdout
            self.assertRegex(output, r"PASSED +\] [1-9]")
            self.assertEqual([output.count(f"node {node} of 3 goes on") for node in range(3)], [0, 1, 1])

    def test_only_the_host_runs_main_after_an_implicit_start(self):
        example = built("examples/ham")
        self.assertIn("no node 1", run([example], FERRY_TARGETS="0", status=None).stderr)
        for transport in self.transports():
            self.assertEqual(run_job([example], transport).stdout, "2000\n")


main()
