"""When drivers are loaded, and what happens without them."""

import itertools

from harness import Test, job_variables, main, mpirun, require, run, run_job, scenario, setting


def simulated_gpus():
    return {"LD_LIBRARY_PATH": require(setting("SIMULATOR"), "the simulated driver was not built")}


class Drivers(Test):
    def test_a_driver_is_loaded_only_when_and_where_it_is_needed(self):
        for transport in self.transports():
            loaded = run_job(scenario("drivers_on_demand"), transport, **simulated_gpus()).stdout.splitlines()
            self.assertEqual(loaded, ["-- --", "C- --" if transport == "local" else "C- C-"])

    def test_a_runtime_finishes_the_work_of_its_devices_and_another_can_follow(self):
        for mapping, gpus in itertools.product(("node", "rank"), ({"FERRY_EMULATED_GPUS": "2"}, simulated_gpus())):
            result = run(scenario("device_restarts"), FERRY_DEVICE_MAPPING=mapping, **gpus)
            self.assertEqual((result.stdout, result.stderr), ("done\n" * 10, ""))

    def test_exit_finishes_the_work_of_devices_before_their_drivers_end(self):
        self.assertEqual(run(scenario("exit_with_device_work"), **simulated_gpus()).stdout, "call ends\ndriver ends\n")

    def test_the_error_of_a_post_to_a_device_is_printed_and_fails_the_job(self):
        result = run(scenario("failed_device_post"), status=1, FERRY_TARGETS="1", **simulated_gpus())
        self.assertRegex(result.stderr, "nobody collected, from a post of .* to target 2: nobody asked")

    def test_the_failure_of_a_kernel_outside_any_call_is_printed_and_fails_no_call(self):
        result = run(scenario("failed_device_destructor"), status=1, FERRY_EMULATED_GPUS="1")
        self.assertEqual(result.stdout, "111")
        self.assertRegex(result.stderr, "a destructor on a GPU.*too late")

    def test_each_rank_of_an_mpi_program_gets_a_gpu_of_its_node(self):
        cases = (("rank", "0:0:0 1:1:1"), ("rank", "0:0:0 1:1:1 2:0:0 3:1:1"), ("node", "0:0:0 1:0:1 2:0:0"))
        for mapping, expected in cases:
            command = [mpirun(), "-n", len(expected.split()), setting("INSIDE_MPI"), "gpu"]
            result = run(command, FERRY_DEVICE_MAPPING=mapping, **simulated_gpus(), **job_variables("auto"))
            self.assertEqual(sorted(result.stdout.split()), expected.split())

    def test_a_rank_with_no_gpu_on_its_node_is_told_why(self):
        command = [mpirun(), "-n", 2, setting("INSIDE_MPI"), "gpu"]
        printed = run(command, CUDA_VISIBLE_DEVICES="", **job_variables("auto")).stdout
        for rank in range(2):
            self.assertRegex(printed, rf"process {rank} has no cuda target on its node, \S+: .+\. To fall back")

    def test_a_cuda_build_without_a_driver_has_no_gpu_and_says_why(self):
        require(setting("NVCC"), "nvcc is not in use")
        command = require(setting("COMMAND"), "the ferry command was not built")
        listing = run([command, "info"], CUDA_VISIBLE_DEVICES="", OCL_ICD_VENDORS=str(self.folder)).stdout
        self.assertNotRegex(listing, r"\d  (cuda|opencl) ")
        self.assertRegex(listing, "Missing cuda targets on .*NVIDIA driver")


main()
