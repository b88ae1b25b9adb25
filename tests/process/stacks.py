"""How large the stacks of calls are, and how many there can be."""

import resource

from harness import Test, main, require, run, run_job, scenario, unsanitized


def limited(option, kibibytes, command):
    return ["sh", "-c", f'ulimit {option} {kibibytes} && exec "$@"', "sh", *command]


class Stacks(Test):
    def test_a_call_has_the_stack_that_main_may_have(self):
        unsanitized()
        require(resource.getrlimit(resource.RLIMIT_STACK)[1] == resource.RLIM_INFINITY, "ulimit -s cannot be raised")
        for transport in self.transports():
            self.assertEqual(run_job(limited("-s", 64 << 10, scenario("large_frame", 60)), transport).stdout, "5\n")
        self.assertEqual(run(limited("-s", "unlimited", scenario("large_frame", 400))).stdout, "5\n")

    def test_a_frame_that_is_too_large_does_not_reach_another_stack(self):
        unsanitized()
        for neighbours in (10, 5000):
            output = run_job(scenario("large_frame_beside_waiting_calls", neighbours), "local").stdout
            self.assertRegex(output, f"^{neighbours}\n.*SIGSEGV.*\nlost\n$")

    def test_a_hundred_thousand_calls_can_wait_at_once(self):
        unsanitized()
        self.assertEqual(run_job(scenario("calls_that_wait_at_once"), "local").stdout, "100000\n50000\n")

    def test_a_branching_recursion_gets_its_answer(self):
        unsanitized()
        self.assertEqual(run_job(scenario("branching_recursion", 25), "local").stdout, "75025\n")
        self.assertEqual(run_job(scenario("branching_recursion", 22), "mpi").stdout, "17711\n")

    def test_endless_recursion_is_an_error(self):
        unsanitized()
        quickly = limited("-v", 16 << 20, scenario("recursion_without_end"))  # Without a limit it takes gigabytes.
        for transport in self.transports():
            self.assertRegex(run_job(quickly, transport).stdout, "out of stacks.*endless recursion.*\n1\n")


main()
