"""The tutorial: the blast is right, the advisor recommends what the port moves, and the port has the same answer."""

import json
import re
from pathlib import Path

import advising
import harness
from advising import loop_in
from harness import ROOT, built, require, run, run_job

SOURCES = ROOT / "examples/sedov"


def example(name):
    return built(f"examples/{name}")


def numbers_in(text):
    return [float(each) for each in re.findall(r"\d+\.?\d*", text)]


class Sedov(advising.Test):
    def test_the_shock_converges_on_the_analytic_radius_and_energy_is_conserved(self):
        errors = []
        for side in (12, 24):
            _, time, on_axis, on_diagonal, _, _, _, energy = numbers_in(run([example("sedov_serial"), side]).stdout)
            self.assertEqual(time, 1)
            self.assertAlmostEqual(energy, 1, delta=1e-6)
            errors.append(max(abs(on_axis - 1), abs(on_diagonal - 1)))
        self.assertLess(errors[1], min(0.045, 0.8 * errors[0]))

    def test_the_port_has_the_same_answer_on_any_number_of_targets(self):
        expected = numbers_in(run([example("sedov_serial"), 13]).stdout)
        for transport, targets in (("local", 1), ("local", 2), ("local", 7), ("mpi", 3)):
            found = numbers_in(run_job([example("sedov"), 13], transport, targets).stdout)
            for ours, theirs in zip(found, expected):
                self.assertAlmostEqual(ours, theirs, delta=1e-9)  # A GPU rounds differently.
            self.assertEqual(len(found), len(expected))
        self.assertIn("ZONES_PER_SIDE", run([example("sedov"), "many"], status=1).stderr)

    def test_between_nodes_only_single_planes_travel(self):
        trace = self.folder / "trace.json"
        run_job([example("sedov"), 12, 10], "mpi", FERRY_TRACE=str(trace))
        transfers = [
            each["args"] for each in json.loads(trace.read_text())["traceEvents"] if each.get("cat") == "transfer"
        ]
        halos = [each["bytes"] for each in transfers if (each["from"], each["to"]) in ((1, 2), (2, 1))]
        require(halos, "the port ran on GPUs")
        self.assertEqual(sorted(halos), [13 * 13 * 80] * 11 + [12 * 12 * 192] * 10)

    def test_the_advisor_recommends_the_three_nests_that_the_port_moves(self):
        advice = self.advise(self.build(SOURCES / "serial.cpp", SOURCES / "blast.cpp", f"-I{ROOT}/include"), 24, 60)
        nests = [loop_in(advice, name) for name in ("add_up_forces", "update_energies", "move_nodes")]
        self.assertEqual([loop for loop in advice["loops"] if loop["rank"]][:1], nests[:1])
        self.assertEqual([loop["verdict"] for loop in nests], ["atomic", "parallel", "parallel"])
        self.assertTrue(all(loop["rank"] for loop in nests))
        self.assertLess(advice["groups"][0]["transfer_seconds"], 1e-3)  # Its helpers' loops also run on the host, once.
        scatter = nests[0]["findings"][0]["lines"][0]
        self.assertIn("+= forces[c]", Path(scatter["file"]).read_text().splitlines()[scatter["line"] - 1])


harness.main()
