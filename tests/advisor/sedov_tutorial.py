"""The tutorial: the blast is right, the advisor recommends what the port moves, and the port has the same answer."""

import json
import re
from pathlib import Path

import advising
import harness
from advising import loop_in
from harness import ROOT, built, run, run_job

SOURCES = ROOT / "examples/sedov"


def example(name):
    return built(f"examples/{name}")


def numbers_in(text):
    return [float(each) for each in re.findall(r"\d+\.?\d*", text)]


def lines_of(name):
    """All of them, and those with more than a comment."""
    lines = (SOURCES / name).read_text().splitlines()
    return len(lines), sum(not re.fullmatch(r"\s*(//.*)?", line) for line in lines)


def targets_that_scatter(parts):
    return {each["target"] for each in parts if each["loop"] == "add_up_forces" and each["kernel"] > 0}


class Sedov(advising.Test):
    def run_port(self, arguments, transport, targets, **variables):
        """Returns what it prints, and the parts of its loops from its trace."""
        trace = self.folder / "trace.json"
        variables |= {"FERRY_TRACE": str(trace), "CUDA_VISIBLE_DEVICES": ""}  # A real GPU rounds differently.
        printed = run_job([example("sedov"), *arguments], transport, targets, **variables).stdout
        events = json.loads(trace.read_text())["traceEvents"]
        return printed, [{"loop": each["name"], **each["args"]} for each in events if each.get("cat") == "loop"]

    def test_the_shock_converges_on_the_analytic_radius_and_energy_is_conserved(self):
        errors = []
        for side in (12, 24):
            _, time, on_axis, on_diagonal, _, _, _, energy = numbers_in(run([example("sedov_serial"), side]).stdout)
            self.assertEqual(time, 1)
            self.assertAlmostEqual(energy, 1, delta=1e-6)
            errors.append(max(abs(on_axis - 1), abs(on_diagonal - 1)))
        self.assertLess(errors[1], min(0.045, 0.8 * errors[0]))

    def test_the_port_has_at_most_15_percent_more_lines(self):
        for ported, serial in zip(lines_of("port.cpp"), lines_of("serial.cpp")):
            self.assertLessEqual(ported, 1.15 * serial)
        for shared in set(SOURCES.iterdir()) - {SOURCES / "port.cpp"}:  # No part of the port lies elsewhere.
            self.assertNotRegex(shared.read_text(), r"ferry::|<ferry/(?!kernel\.hpp)")

    def test_the_port_prints_the_same_bits_on_any_number_of_targets(self):
        expected = run([example("sedov_serial"), 13]).stdout
        for transport, targets in (("local", 1), ("local", 2), ("local", 7), ("mpi", 3)):
            printed, parts = self.run_port([13], transport, targets)
            self.assertEqual(printed, expected)
            self.assertEqual(len(targets_that_scatter(parts)), targets)
        self.assertIn("ZONES_PER_SIDE", run([example("sedov"), "many"], status=1).stderr)

    def test_the_port_comes_near_that_with_two_emulated_gpus(self):
        expected = numbers_in(run([example("sedov_serial"), 8]).stdout)
        printed, parts = self.run_port([8], "local", 1, FERRY_EMULATED_GPUS="2")
        self.assertEqual(len(targets_that_scatter(parts)), 3)
        self.assertEqual(len(numbers_in(printed)), len(expected))
        for ours, theirs in zip(numbers_in(printed), expected):
            self.assertAlmostEqual(ours, theirs, delta=1e-12)

    def test_between_nodes_only_the_shared_plane_travels(self):
        _, parts = self.run_port([12, 2], "mpi", 2)
        updates = [each for each in parts if each["loop"] == "update_energies"]
        last = max(each["task"] for each in updates)
        self.assertEqual(sum(each["bytes_received"] for each in updates if each["task"] == last), 13 * 13 * 88)

    def test_the_advisor_recommends_the_three_loops_that_the_port_moves(self):
        advice = self.advise(self.build(SOURCES / "serial.cpp", SOURCES / "blast.cpp", f"-I{ROOT}/include"), 24, 60)
        nests = [loop_in(advice, name) for name in ("add_up_forces", "update_energies", "move_nodes")]
        self.assertEqual([loop for loop in advice["loops"] if loop["rank"]][:1], nests[:1])
        self.assertEqual([loop["verdict"] for loop in nests], ["atomic", "parallel", "parallel"])
        self.assertTrue(all(loop["rank"] for loop in nests))
        self.assertLess(advice["groups"][0]["transfer_seconds"], 1e-3)  # Its helpers' loops also run on the host, once.
        scatter = nests[0]["findings"][0]["lines"][0]
        self.assertIn("+= zones[z].forces[c]", Path(scatter["file"]).read_text().splitlines()[scatter["line"] - 1])


harness.main()
