"""Graphs in whole jobs: deaths, machine profiles, and the examples."""

import json
from pathlib import Path

from harness import (
    ROOT,
    Test,
    built,
    job_variables,
    main,
    mpirun,
    open_mpirun,
    require,
    run,
    run_job,
    scenario,
    setting,
)

PROFILE = (ROOT / "tests/task/profile-1.json").read_text()


def example(name, *arguments):
    return [built(f"examples/{name}"), *arguments]


class Graphs(Test):
    def check_loss(self, output, keeps_finished_work):
        reader, elsewhere, finished, late, repaired = output.splitlines()
        self.assertRegex(reader, r"target 2 .*Lost with it: (the task doomed, which writes u\[50:60\]|u\[\d+:60\])")
        self.assertRegex(finished, "nothing was thrown" if keeps_finished_work else r"Lost with it: u\[0:[56]0\]")
        self.assertRegex(late, "target 2 .*the task late")
        self.assertEqual((elsewhere, repaired), ("80", "260"))

    def test_a_death_names_what_is_lost_and_the_rest_goes_on(self):
        self.check_loss(run(scenario("graph_loses_a_target")).stdout, True)

    def test_the_arrays_of_a_dead_owner_are_freed(self):
        self.assertRegex(run(scenario("owner_of_a_graph_dies")).stdout, "SIGKILL.*\n1\n$")

    def test_a_kill_at_a_random_moment_gives_no_hang_and_no_stale_data(self):
        rounds = setting("KILL_ROUNDS") or ("3" if "-fsanitize" in setting("CXX_FLAGS") else "30")
        self.assertRegex(run(scenario("graph_meets_random_kills", 1, rounds), timeout=380).stdout, f"^{rounds} rounds")

    def test_a_kill_during_loops_gives_no_hang_and_no_stale_data(self):
        rounds = setting("KILL_ROUNDS") or ("2" if "-fsanitize" in setting("CXX_FLAGS") else "12")
        self.assertRegex(run(scenario("loops_meet_random_kills", 1, rounds), timeout=380).stdout, f"^{rounds} rounds")

    def test_with_ulfm_a_graph_survives_a_dead_rank(self):
        prefix = Path(require(setting("ULFM_PREFIX"), "TEST_ULFM_PREFIX does not name an Open MPI 5"))
        open_mpirun()
        launcher = [prefix / "bin/mpirun", "--with-ft", "ulfm", "-n", 4]
        for seed, transport in enumerate(("auto", "mpi") * 5):
            settings = {"status": "any", "LD_LIBRARY_PATH": str(prefix / "lib"), **job_variables(transport)}
            self.check_loss(run([*launcher, *scenario("graph_loses_a_target")], **settings).stdout, transport == "auto")
            result = run([*launcher, *scenario("graph_meets_random_kills", seed, 1)], **settings)
            self.assertRegex(result.stdout, "^1 rounds")

    def test_the_runtime_finishes_a_graph_that_outlives_it(self):
        for targets in ("0", "2"):
            result = run(scenario("graph_outlives_the_runtime"), FERRY_TARGETS=targets)
            self.assertRegex(result.stdout, "^4\n.*a runtime that has ended")

    def test_a_profile_is_read_however_it_was_saved_and_a_bad_one_is_named(self):
        later = json.dumps(json.loads(PROFILE) | {"version": 2})
        path = self.folder / "profile.json"
        for content, complaint in (
            (PROFILE.encode(), None),
            (PROFILE.replace("\n", "\r\n").encode("utf-8-sig"), None),
            (PROFILE.encode("utf-16"), None),
            (("\ufeff" + PROFILE).encode("utf-16-be"), None),
            (PROFILE.replace('"name": "', '"name": "é').encode("latin-1"), None),
            (PROFILE.replace("fp32_per", r"fp3\u0032_per").encode(), None),
            (PROFILE[:-30].encode(), r"expected .* in line \d+"),
            (PROFILE.replace("fp32_per", "fp33_per").encode(), 'lacks a proper "fp32_per_second"'),
            (later.encode(), "a later ferry wrote it"),
            (b"[" * 100_000, "less nesting"),
        ):
            path.write_bytes(content)
            result = run(
                scenario("graph_outlives_the_runtime"), status=complaint and "any" or 0, FERRY_PROFILE=str(path)
            )
            self.assertRegex(result.stderr, f"cannot use the machine profile .*{complaint}" if complaint else "^$")

    def test_the_manuals_example(self):
        self.assertEqual(run(example("smooth")).stdout, "1024\n")

    def test_the_tiled_algorithms_pass_their_residual_tests(self):
        for transport in self.transports():
            for algorithm in ("product", "cholesky", "lu"):
                self.assertIn(": passed", run_job(example("tiled", algorithm, 500, 96), transport).stdout)

    def test_openmp_tasks_wait_for_a_call_and_a_message_without_a_thread(self):
        result = run([mpirun(), "-n", 3, *example("overlap")], **job_variables("auto"))
        expected = [f"rank {rank} received {1000 * ((rank + 1) % 3 + 1)}" for rank in range(3)]
        self.assertEqual(sorted(result.stdout.splitlines()), expected)


main()
