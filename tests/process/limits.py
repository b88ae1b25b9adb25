"""Limits that ferry must not have, and errors at those that it has."""

import re
import subprocess
from pathlib import Path

from harness import Test, main, require, run, run_job, scenario, setting, tool, unsanitized


def memory_figure(name):
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/meminfo").read_text())[1]) << 10


def over_half_of_memory():
    require(memory_figure("SwapTotal") == 0, "swap counts as free memory")
    limit = Path("/sys/fs/cgroup/memory.max")
    require(not limit.exists() or limit.read_text() == "max\n", "a control group limits the memory")
    total = memory_figure("MemTotal")
    require(memory_figure("MemAvailable") > total * 3 // 4, "needs three quarters of the memory to be free")
    return total * 11 // 20


class Limits(Test):
    def test_a_small_call_allocates_nothing(self):
        unsanitized()
        self.assertLess(int(run(scenario("allocations_of_small_calls")).stdout), 10)  # In 30,000 calls.

    def test_calls_queue_for_stacks_while_others_get_on(self):
        unsanitized()
        self.assertEqual(run(scenario("more_waiting_calls_than_stacks")).stdout, "80000\n")

    def test_the_stack_size_can_be_raised(self):
        self.assertEqual(run(scenario("large_stacks")).stdout, "5\n")

    def test_messages_and_copies_pass_four_gibibytes(self):
        unsanitized()
        require(memory_figure("MemAvailable") > 12 << 30, "needs 12 GiB of free memory")
        self.assertEqual(run(scenario("past_four_gibibytes")).stdout, "11")
        self.assertEqual(run_job(scenario("past_four_gibibytes"), "mpi", targets=1).stdout, "11")

    def test_no_memory_for_a_message_fails_only_its_call(self):
        unsanitized()
        self.assertRegex(run(scenario("no_memory_for_a_message")).stdout, "^(.*no memory for a message.*\n[12]\n){2}$")

    def test_a_stream_of_calls_does_not_starve_another_sender(self):
        self.assertLess(int(run(scenario("two_senders")).stdout), 20)

    def test_a_small_dev_shm_is_no_limit(self):
        unsanitized()
        shrink = [tool("unshare"), "--mount", "--map-root-user", "sh", "-c"]
        shrink += ['mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@"', "sh"]
        require(subprocess.run([*shrink, "true"]).returncode == 0, "cannot make a mount namespace")
        self.assertEqual(run([*shrink, *scenario("large_buffer")]).stdout, str(256 << 20))

    def test_no_process_reads_anothers_memory_through_the_kernel(self):
        unsanitized()
        calls = "process_vm_readv,process_vm_writev,listen"
        refuse = [tool("strace"), "-f", "-qq", "-e", "signal=none", "-e", f"trace={calls}"]
        require(subprocess.run([*refuse, "true"]).returncode == 0, "cannot trace")
        result = run([*refuse, *scenario("large_buffer")])
        self.assertEqual((result.stdout, result.stderr), (str(256 << 20), ""))

    def test_a_limit_on_file_sizes_is_an_error_with_the_remedy(self):
        limited = ["sh", "-c", 'ulimit -f 20000 && exec "$@"', "sh"]
        self.assertIn("ulimit -f", run([*limited, *scenario("large_buffer")], status=3, FERRY_TARGETS="1").stderr)

    def test_freed_blocks_do_not_count_against_the_limit_on_file_sizes(self):
        limited = ["sh", "-c", 'ulimit -f 200000 && exec "$@"', "sh"]  # Of 512 bytes.
        self.assertEqual(run([*limited, *scenario("large_blocks_come_and_go")], FERRY_TARGETS="2").stdout, "1\n")

    def test_the_memory_of_small_buffers_comes_back(self):
        for transport in self.transports():
            self.assertEqual(run_job(scenario("small_buffers_come_and_go"), transport).stdout, "0\n1\n")

    def test_the_memory_that_is_kept_for_the_next_buffer_comes_back(self):
        for transport in self.transports():
            self.assertEqual(run_job(scenario("medium_buffers_come_and_go"), transport).stdout, "0\n1\n")

    def test_tiny_arrays_share_their_mappings(self):
        for transport in self.transports():
            total, mappings, stale = run_job(scenario("many_tiny_arrays"), transport).stdout.splitlines()
            self.assertEqual(total, "1500")
            self.assertIn("has been freed", stale)
            if "-fsanitize" not in setting("CXX_FLAGS"):
                self.assertLess(int(mappings), 100)

    def test_memory_that_one_graph_is_granted_is_refused_to_all_others(self):
        for transport in self.transports():
            output = run_job(scenario("memory_is_granted_once", over_half_of_memory()), transport).stdout
            array, buffer, parts, afterwards = output.splitlines()
            self.assertRegex(array, "cannot make the array second .* has promised .* Free other")
            self.assertRegex(buffer, "cannot allocate a buffer .* has promised")
            self.assertRegex(parts, "cannot allocate a global array.* has promised")
            self.assertEqual(afterwards, "nothing was thrown")

    def test_memory_that_a_dead_target_was_granted_is_free_again(self):
        output = run(scenario("a_dead_target_is_granted_nothing", over_half_of_memory())).stdout
        self.assertRegex(output, "SIGKILL.*\nnothing was thrown\n$")

    def test_a_target_that_sends_damaged_messages_is_lost_and_harms_no_other(self):
        for first_seed in (0, 20, 40):
            result = run(scenario("damaged_messages", first_seed), status="any")
            self.assertEqual(result.returncode, int("nobody collected" in result.stderr))  # A damaged post fails.
            lines = result.stdout.splitlines()
            self.assertEqual([line for line in lines if "cannot be read" not in line], ["the last target is well"])


main()
