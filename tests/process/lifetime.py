"""How a job ends."""

import os
import signal

from harness import Test, eventually, is_alive, main, run, run_job, scenario, start, unsanitized


class Lifetime(Test):
    def test_the_runtime_finishes_all_work_and_flushes_output(self):
        for transport in self.transports():
            output = run_job(scenario("work_left_at_the_end"), transport).stdout
            self.assertEqual(sorted(output[1:-1].split("][")), ["continued", "ended", "relayed"])

    def test_exit_from_main_ends_the_job_as_a_return_does(self):
        for transport in self.transports():
            self.assertEqual(run_job(scenario("exit_from_main"), transport).stdout, "[relayed]")

    def test_exit_while_ferry_is_in_use_neither_crashes_nor_hangs(self):
        unsanitized()
        for origin in ("main", "thread", "handler") * 5:
            self.assertEqual(run(scenario("exit_while_ferry_is_in_use", origin), timeout=20).stderr, "")

    def test_errors_that_nobody_collected_are_printed_once(self):
        for transport in self.transports():
            errors = run_job(scenario("uncollected_errors"), transport, status=1).stderr
            for which in ("post", "post with buffer", "dropped early", "dropped late", "continued", "joined"):
                self.assertEqual(errors.count(f"[{which}]"), 1, errors)
            self.assertNotIn("[collected]", errors)

    def test_handles_outlive_the_runtime(self):
        for transport in self.transports():
            lines = run_job(scenario("handles_outlive_the_runtime"), transport).stdout.splitlines()
            self.assertEqual(lines[0], "21 10")
            self.assertIn("no runtime is alive", lines[1])
            self.assertIn("a runtime that has ended" if transport == "local" else "cannot start again", lines[-1])

    def test_a_forked_child_has_no_runtime_and_harms_nothing(self):
        self.assertRegex(run(scenario("forked_child")).stdout, "no runtime is alive.*\n7\n")

    def test_a_dead_target_fails_its_calls_and_the_rest_go_on(self):
        lines = run(scenario("targets_end_in_calls")).stdout.splitlines()
        self.assertRegex(lines[0], "^1 ferry: target 1 .*SIGKILL")
        self.assertEqual(lines[1:4], [lines[0][2:]] * 3)
        self.assertRegex(lines[4], "target 2 .*exited with status 7")
        self.assertRegex(lines[5], "target 3 .*SIGTERM")
        self.assertEqual(lines[6], "5")

    def expect_targets_to_die_with_the_host(self, stop, **variables):
        with start(scenario("processes_then_hang"), FERRY_TARGETS="2", **variables) as host:
            processes = [int(host.stdout.readline().split()[1]) for _ in range(3)]
            stop(host.pid)
            self.assertTrue(eventually(lambda: not any(map(is_alive, processes))))

    def test_targets_die_with_a_killed_host(self):
        self.expect_targets_to_die_with_the_host(lambda host: os.kill(host, signal.SIGKILL))

    def test_so_do_targets_behind_a_wrapper(self):
        wrapper = f'sh -c \'"$0" "$@"; true\' {scenario("")[0]}'
        self.expect_targets_to_die_with_the_host(
            lambda host: os.kill(host, signal.SIGKILL), FERRY_TARGET_COMMAND=wrapper
        )

    def test_ctrl_c_ends_every_process(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on that it ignores it.
        self.expect_targets_to_die_with_the_host(lambda host: os.killpg(host, signal.SIGINT))

    def test_a_signal_that_kills_the_host_ends_every_process(self):
        self.expect_targets_to_die_with_the_host(lambda host: os.killpg(host, signal.SIGTERM))

    def test_a_host_that_handles_a_signal_to_the_job_still_has_its_targets(self):
        with start(scenario("checkpoint_on_a_signal"), FERRY_TARGETS="2") as host:
            host.stdout.readline()
            os.killpg(host.pid, signal.SIGTERM)
            self.assertEqual((host.stdout.read(), host.wait()), ("42", 0))

    def test_targets_outlive_signals_but_their_children_do_not(self):
        unsanitized()  # ThreadSanitizer holds signals back.
        for transport in self.transports():
            output = run_job(scenario("signals_to_every_process"), transport).stdout
            self.assertEqual(output, f"y {signal.SIGUSR1:d} {signal.SIGTERM:d} 1")

    def test_a_target_dies_of_its_own_alarm(self):
        self.assertIn("SIGALRM", run(scenario("own_alarm"), status="any").stdout)


main()
