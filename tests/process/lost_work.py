"""No error and no work is lost in silence."""

import select

from harness import Test, main, run_job, scenario, start, unsanitized


class LostWork(Test):
    def expect_failure(self, action, text, transport="local"):
        result = run_job(scenario("error_handling", action), transport, status=1)
        self.assertRegex(result.stderr, f"nobody collected.*{text}", action)
        self.assertIn("[ended][destroyed]", result.stdout)

    def expect_success(self, action, transport="local"):
        self.assertNotIn("nobody collected", run_job(scenario("error_handling", action), transport).stderr, action)

    def test_an_error_that_nobody_collected_fails_the_job(self):
        for action in ("task", "task_before_exit"):
            self.expect_failure(action, "from the task lost_work::fail: disk is full")
        for action in ("post", "continuation", "overwritten_buffer", "skipped_post", "dropped_on_a_target"):
            self.expect_failure(action, "disk is full")
        self.expect_failure("future_before_exit", "disk is full")
        self.expect_failure("post_before_a_death_in_a_map", "disk is full")
        self.expect_failure("post_after_a_cancelled_call", "half written")
        for transport in self.transports():
            for action in ("post_from_a_target", "unread_buffer"):
                self.expect_failure(action, "disk is full", transport)

    def test_errors_that_were_caught_and_cancellations_do_not(self):
        self.expect_success("first_of_several")
        self.expect_success("cancelled")
        for transport in self.transports():
            self.expect_success("read_buffer", transport)

    def test_a_death_that_nobody_saw_fails_the_job(self):
        for where in ("in_a_post", "in_its_own_post", "under_a_continuation", "in_a_post_before_a_map"):
            self.expect_failure(f"death_{where}", "SIGKILL")
        for where in ("in_a_post_that_has_waited", "under_a_dropped_copy", "under_a_dropped_global_copy"):
            self.expect_failure(f"death_{where}", "SIGKILL")

    def test_one_that_was_caught_or_made_good_does_not(self):
        self.expect_success("caught_death")
        self.expect_success("death_in_a_map")

    def test_exit_finishes_posted_work_whatever_other_threads_do(self):
        unsanitized()
        self.assertEqual(run_job(scenario("exit_with_posted_work", "in_a_continuation"), "local").stdout, "work done\n")
        for transport in self.transports():
            beside = ("beside_a_thread", "beside_a_static_thread", "beside_copies_of_an_array")
            for when in ("after_a_thread", "in_a_thread", *beside):
                self.assertEqual(run_job(scenario("exit_with_posted_work", when), transport).stdout, "work done\n")

    def deadlock_report(self, lock, where):
        with start(scenario("lock_across_a_wait", lock, where)) as job:
            has_spoken = select.select([job.stdout], [], [], 60)[0]
            job.kill()
            self.assertTrue(has_spoken)
            return job.stdout.read()

    def test_a_lock_held_across_a_wait_is_reported(self):
        unsanitized()
        self.assertRegex(
            self.deadlock_report("mutex", "target"),
            "on target 1, the call of .*wait_under_a_lock.* mutex.*\n  the call of .*wait_under_a_lock.* waits",
        )
        self.assertRegex(
            self.deadlock_report("static", "target"), "wait_in_an_initialiser.* function-local static.*\n.* waits"
        )
        self.assertRegex(self.deadlock_report("mutex", "host"), r"on target 0, .* mutex.*\n  thread \d+ waits")


main()
