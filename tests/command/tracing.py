"""FERRY_TRACE, and the command that sums up its file."""

import json
from collections import Counter, defaultdict

from harness import ROOT, Test, job_variables, main, mpirun, require, run, run_job, scenario, setting, tool

FIRST = 'first "\\ \x1b[2J \ufffd é'
STORED = ROOT / "tests/command/trace-1.json"


def summary_of(path, **options):
    return run([require(setting("COMMAND"), "the ferry command was not built"), "trace", path], **options)


def end_of(event):
    return event["ts"] + event["dur"]


class Tracing(Test):
    def setUp(self):
        self.path = self.folder / "a trace.json"

    def events(self, **wanted):
        events = json.loads(self.path.read_bytes().decode("utf-8"))["traceEvents"]
        return [each for each in events if wanted.items() <= each.items()]

    def check_timeline(self):
        tasks = {each["name"]: each for each in self.events(cat="task")}
        chain = [tasks[name] for name in (FIRST, "second", "graph_scenarios::pause_on")]
        self.assertEqual([each["args"]["target"] for each in chain], [1, 2, 1])
        for earlier, later in zip(chain, chain[1:]):
            self.assertEqual(later["args"]["after"], [earlier["args"]["task"]])
            self.assertTrue(-1e3 < later["ts"] - end_of(earlier) < 5e6, (earlier, later))

        self.check_tracks_and_arrows()

    def check_tracks_and_arrows(self):
        slices = defaultdict(list)
        for each in sorted(self.events(ph="X"), key=lambda event: event["ts"]):
            slices[each["tid"]].append(each)
        for track in slices.values():
            self.assertEqual([pair for pair in zip(track, track[1:]) if end_of(pair[0]) > pair[1]["ts"] + 0.002], [])
        self.assertGreaterEqual(len(self.events(ph="f")), 2)
        for end in self.events(cat="dependency"):
            self.assertTrue(any(each["ts"] <= end["ts"] <= end_of(each) for each in slices[end["tid"]]), end)

    def test_all_processes_share_one_file_on_any_transport(self):
        for transport in self.transports():
            run_job(scenario("traced_job"), transport, FERRY_TRACE=str(self.path))
            self.check_timeline()
            moved = [
                (each["name"], *(each["args"][key] for key in ("from", "to", "bytes")))
                for each in self.events(cat="transfer")
            ]
            between_targets = [("chain", 1, 2, 1 << 20), ("chain", 2, 1, 1 << 20)] if transport == "mpi" else []
            self.assertEqual(moved, [*between_targets, ("copy", 0, 2, 1024)])
            waiting, sleeping = ([each for each in self.events(cat="call") if each["pid"] == rank] for rank in (1, 2))
            self.assertEqual((len(waiting), len(sleeping)), (2, 1))
            self.assertRegex(summary_of(self.path).stdout, r"Critical path: 3 of 4 tasks(.|\n)* 1 x first .\\ \?\[2J")

    def test_a_process_whose_clock_is_a_day_ahead_is_on_the_hosts(self):
        ahead = [tool("unshare"), "--time", "--monotonic", "86400", "--fork"]
        require(run([*ahead, "true"], status="any").returncode == 0, "cannot make a time namespace")
        job = scenario("traced_job")
        run([mpirun(), "-n", 2, *job, ":", "-n", 1, *ahead, *job], FERRY_TRACE=str(self.path), **job_variables("mpi"))
        self.check_timeline()

    def test_a_device_has_its_work_its_launches_and_its_transfers(self):
        run(scenario("traced_job", "devices"), FERRY_TRACE=str(self.path), POCL_DEVICES="pthread")
        on_device = require(self.events(name="on a device"), "there is no OpenCL target")
        self.assertEqual(sorted(each["cat"] for each in on_device), ["launch", "task"])
        self.assertEqual(sorted(each["cat"] for each in self.events(name="support::same")), ["call", "launch"])
        self.assertEqual(self.events(name="array1")[0]["args"]["to"], on_device[0]["args"]["target"])
        self.check_timeline()

    def test_each_kernel_is_named_by_its_function_and_line(self):
        run(scenario("traced_kernels"), FERRY_TRACE=str(self.path), FERRY_EMULATED_GPUS="1", FERRY_TARGETS="1")
        lines = (ROOT / "tests/command/trace_scenarios.cpp").read_text().splitlines()
        loop, sort = (1 + next(i for i, line in enumerate(lines) if word in line) for word in ("_for(", "::sort("))
        kernels = self.events(cat="kernel", name=f"count_down (trace_scenarios.cpp:{loop})")
        self.assertEqual(len({each["args"]["target"] for each in kernels}), 2)
        summary = summary_of(self.path).stdout
        self.assertRegex(summary, rf"s +6 +\S+ .?s  count_down \(trace_scenarios.cpp:{loop}\)")
        self.assertRegex(summary, rf"s +2 +\S+ .?s  count_down \(trace_scenarios.cpp:{sort}\)")

    def test_a_loop_has_a_slice_for_each_run_and_target_and_a_poor_order_is_named(self):
        for transport, *devices in [*zip(self.transports()), ("local", "devices")]:
            job = scenario("traced_loops", *devices)
            run_job(job, transport, FERRY_TRACE=str(self.path), FERRY_EMULATED_GPUS="2" if devices else "0")
            self.check_tracks_and_arrows()
            parts = self.events(cat="loop", name="traced::smooth")
            self.assertEqual(list(Counter(each["args"]["task"] for each in parts).values()), [2] * 5)
            for each in parts:
                self.assertTrue(0 < each["args"]["kernel"] <= each["dur"] - each["args"]["waiting"] + 0.002, each)
                self.assertGreater(each["args"]["bytes_used"], 0)
            if transport == "mpi" or devices:
                self.assertGreaterEqual(sum(each["args"]["bytes_received"] for each in parts), 4 * 2 * 8)
            summary = summary_of(self.path).stdout
            for target in {each["args"]["target"] for each in parts}:
                self.assertIn(f"\ntarget {target} (", summary)
            self.assertRegex(summary, r"\n +5 +2 .* [1-5]  traced::smooth\n")
            self.assertRegex(summary, r"what costs.*\n  traced::gather_far, in 1 of 1 runs\nRenumber")
            self.assertRegex(summary, r"Critical path: 7 of 7 tasks and loops")

    def test_a_copy_that_a_call_waits_for_is_neither_hidden_nor_work(self):
        for transport in self.transports():
            run_job(scenario("copy_in_a_call"), transport, FERRY_TRACE=str(self.path))
            self.assertRegex(summary_of(self.path).stdout, "Transfers: 2 moved 8 MiB .*; 0% hidden")
            calls = [each for each in self.events(cat="call") if each["args"]["target"] == 1]
            for copy in self.events(cat="transfer"):
                self.assertTrue(copy["args"]["blocking"])
                middle = copy["ts"] + copy["dur"] / 2
                self.assertEqual([each for each in calls if each["ts"] < middle < end_of(each)], [])

    def test_a_dead_target_is_said_to_be_missing(self):
        run(scenario("graph_loses_a_target"), FERRY_TRACE=str(self.path))
        self.assertIn("Incomplete: process 2 died", summary_of(self.path).stdout)

    def test_a_file_that_cannot_be_written_is_refused_at_the_start(self):
        result = run(scenario("traced_job"), status=None, FERRY_TRACE=str(self.path / "absent.json"))
        self.assertRegex(result.stderr, "cannot write the trace to .*absent.json: No such file")

    def test_a_private_trace_stays_private_when_it_is_replaced(self):
        self.path.touch(mode=0o600)
        run(scenario("traced_job"), FERRY_TRACE=str(self.path))
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        self.assertTrue(self.events(cat="task"))

    def test_the_figures_of_a_stored_trace(self):
        lines = [" ".join(line.split()) for line in summary_of(STORED).stdout.splitlines()]
        self.assertIn("target 1 (cpu) 6 ms 60% 2 0 0 B 2 MiB", lines)
        self.assertIn("target 2 (cpu) 5 ms 50% 1 1 2 MiB 0 B", lines)
        self.assertIn("Transfers: 1 moved 2 MiB in 4 ms of the targets' time; 75% hidden behind compute", lines)
        self.assertIn(
            "Critical path: 2 of 3 tasks, 6 ms, 60% of the span. At most 1.3 targets could be kept busy", lines
        )

    def test_the_figures_of_stored_loops(self):
        summary = summary_of(ROOT / "tests/command/trace-2.json").stdout
        lines = [" ".join(line.split()) for line in summary.splitlines()]
        self.assertIn("target 1 (cpu) 8 ms 80% 1 0 0 B 0 B 2 ms 2 KiB", lines)
        self.assertIn("target 2 (cpu) 4 ms 40% 0 0 0 B 0 B 3 ms 2 KiB", lines)
        head = lines.index("Runs Targets Kernel Waiting Moved Checked Loop")
        self.assertEqual(lines[head + 1], "2 2 8 ms 5 ms 4 KiB 1 scatter")
        self.assertEqual(lines[head + 2], "1 1 1 ms 0 ns 0 B 0 scale")
        self.assertRegex(summary, "order of the mesh is what costs.*\n  scatter, in 1 of 2 runs\nRenumber the mesh")
        self.assertIn("Critical path: 4 of 4 tasks and loops, 8 ms, 80% of the span", lines)

    def test_a_file_that_is_no_trace_is_named_with_the_cause(self):
        stored = STORED.read_text()
        for content, complaint in (
            ("", "cut short"),
            (stored[:-20], "cut short"),
            ("[]", "ferry did not write it"),
            ('{"traceEvents": []}', "ferry did not write it"),
            (stored.replace('"version":1', '"version":3'), "a later ferry wrote it"),
            (stored.replace('"dur"', '"length"'), "lacks a field"),
            ("[" * 100_000, "nested too deeply"),
        ):
            self.path.write_text(content)
            self.assertRegex(summary_of(self.path, status=1).stderr, f"cannot read the trace .*{complaint}")


main()
