"""How the targets of a machine share its cores. Each job has two cores."""

import ctypes
import os

from harness import Test, main, require, run, run_job, scenario, unsanitized

UNBOUND = {"OMPI_MCA_hwloc_base_binding_policy": "none", "PRTE_MCA_hwloc_default_binding_policy": "none"}
OPENMP = ("omp_get_max_threads", "omp_set_num_threads", "OMP_NUM_THREADS")
OPENBLAS = ("openblas_get_num_threads", "openblas_set_num_threads", "OPENBLAS_NUM_THREADS")


class Cores(Test):
    def setUp(self):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        require(len(run(scenario("processes")).stdout.splitlines()) == 3, "needs two cores")
        for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
            del os.environ[name]
        os.environ.update(UNBOUND)

    def test_a_lone_loop_takes_the_idle_core_in_a_call_a_task_and_a_team(self):
        for transport in self.transports():
            self.assertEqual(run_job(scenario("lone_loops"), transport).stdout, "done\n")

    def test_a_loop_gives_a_core_back_when_its_owner_wakes_and_takes_none_while_it_is_busy(self):
        for transport in self.transports():
            folder = self.folder / transport
            folder.mkdir()
            self.assertEqual(run_job(scenario("owner_wakes"), transport, TEST_FOLDER=str(folder)).stdout, "0 0\n")

    def test_a_dead_target_keeps_no_cores(self):
        self.assertRegex(run(scenario("death_with_borrowed_cores"), status="any").stdout, "SIGKILL.*\ndone\n")

    def test_a_reduction_has_the_same_bits_on_any_cores(self):
        lines = []
        for targets, binding in ((1, "auto"), (2, "auto"), (2, "cores")):
            lines += run(scenario("bits_of_sums"), FERRY_TARGETS=str(targets), FERRY_BIND=binding).stdout.splitlines()
        self.assertEqual((len(lines), len(set(lines))), (11, 1), lines)

    def check_library(self, library, getter, setter, variable):
        unsanitized()
        try:
            ctypes.CDLL(library)
        except OSError:
            require(False, f"{library} is not installed")

        def counts(transport, *arguments, **variables):
            return run_job(scenario("threads_of_a_library", library, getter, *arguments), transport, **variables).stdout

        for transport in ("local", "auto"):
            self.assertEqual(counts(transport, "before"), "2 1 1")
            self.assertEqual(counts(transport, "after"), "2 1 1")
            self.assertEqual(counts(transport, "before", **{variable: "2"}), "2 2 2")
            self.assertEqual(counts(transport, "before", setter), "3 3 3")

    def test_libgomp_keeps_to_the_share_unless_it_is_set(self):
        self.check_library("libgomp.so.1", *OPENMP)

    def test_libomp_keeps_to_the_share_unless_it_is_set(self):
        self.check_library("libomp.so.5", *OPENMP)

    def test_openblas_keeps_to_the_share_unless_it_is_set(self):
        self.check_library("libopenblas.so.0", *OPENBLAS)


main()
