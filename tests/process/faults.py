"""Targets that die, and ones that only seem to."""

from pathlib import Path

from harness import Test, job_variables, main, open_mpirun, require, run, run_job, scenario, setting, unsanitized


class Faults(Test):
    def test_a_kill_at_a_random_moment_gives_no_hang_and_no_wrong_result(self):
        rounds = setting("KILL_ROUNDS") or ("12" if "-fsanitize" in setting("CXX_FLAGS") else "100")
        self.assertRegex(run(scenario("random_kills", rounds), timeout=380).stdout, f"^{rounds} rounds")

    def test_map_finishes_on_the_survivors(self):
        self.assertRegex(run(scenario("map_survives"), FERRY_TARGETS="3").stdout, "^1\n.*target 2 .*SIGKILL.*\n9\n$")

    def test_map_names_an_input_that_kills_two_targets(self):
        lines = run(scenario("map_with_a_deadly_input")).stdout.splitlines()
        self.assertRegex(lines[0], "input 4321 .*SIGKILL")
        self.assertEqual(lines[1], "1")
        self.assertIn("exited with status 1", lines[2])
        self.assertRegex(lines[3], "^ferry: target")

    def test_map_blames_no_input_for_a_target_that_died_idle(self):
        self.assertRegex(run(scenario("map_beside_an_idle_death")).stdout, "SIGKILL.*\n5\n$")

    def test_a_collective_fails_though_the_dead_targets_parent_computes(self):
        self.assertRegex(run(scenario("death_below_a_busy_target")).stdout, "target 4 .*SIGKILL")

    def test_a_death_in_a_team_ends_the_waits_of_the_others(self):
        self.assertRegex(run(scenario("death_in_a_team")).stdout, "^.*target 2 .*SIGKILL.*\n22\n.*target 2 .*SIGKILL")

    def test_a_stopped_target_is_not_dead(self):
        self.assertEqual(run(scenario("stopped_target")).stdout, "09\n")

    def test_a_long_call_is_no_death_and_can_be_reported(self):
        for transport in self.transports():
            result = run_job(scenario("long_call"), transport, FERRY_REPORT_WAITS="0.5")
            self.assertEqual(result.stdout, "0\n")
            self.assertRegex(
                result.stderr, r"on target 0 .*\n  thread \d+ has waited .*\n  for .*long_call.* on target 1"
            )
            self.assertRegex(result.stderr, r"on target 1 .*\n  the call of .*long_call.*\n  for .*sleep.* on target 2")

    def test_many_cycles_leave_nothing_behind(self):
        unsanitized()
        few, many = (run(scenario("cycles", count)).stdout.split() for count in (1, 500))
        self.assertEqual(many, ["500", few[1], "1"])

    def test_an_object_is_destroyed_when_the_runtime_ends(self):
        for transport in self.transports():
            self.assertEqual(run_job(scenario("object_outlives_the_runtime"), transport).stdout, "[destroyed][ended]")

    def test_under_a_plain_mpi_a_dead_rank_ends_the_job(self):
        self.assertNotIn("\n9\n", run_job(scenario("map_survives"), "mpi", targets=3, status=None).stdout)

    def test_with_ulfm_map_survives_a_dead_rank(self):
        prefix = Path(require(setting("ULFM_PREFIX"), "TEST_ULFM_PREFIX does not name an Open MPI 5"))
        open_mpirun()
        command = [prefix / "bin/mpirun", "--with-ft", "ulfm", "-n", 4, *scenario("map_survives")]
        for transport in ("auto", "mpi") * 5:  # The moment of the death differs each time.
            result = run(command, status="any", LD_LIBRARY_PATH=str(prefix / "lib"), **job_variables(transport))
            self.assertRegex(result.stdout, "^1\n.*target 2 .*has died\n9\n$")


main()
