"""The examples of global arrays. Each checks its own answer."""

from harness import Test, built, main, run_job

BANNER = "%%MatrixMarket matrix coordinate real"


def example(name):
    return built(f"examples/{name}")


def ring_matrix(size, both_triangles):
    entries = [(i, i, 2.5) for i in range(1, size + 1)] + [(i, i - 1, -1) for i in range(2, size + 1)] + [(size, 1, -1)]
    entries += [(j, i, value) for i, j, value in entries if both_triangles and i != j]
    lines = [f"{size} {size} {len(entries)}", *(" ".join(map(str, entry)) for entry in entries)]
    return "\n".join([f"{BANNER} {'general' if both_triangles else 'symmetric'}", "% a comment", *lines, ""])


class Solvers(Test):
    def test_jacobi_cg_and_fft_find_their_known_answers(self):
        for transport in ("local", "mpi"):
            for name, *arguments in (("jacobi", 16), ("cg",), ("fft3d",)):
                self.assertRegex(run_job([example(name), *arguments], transport, targets=3).stdout, r"error [\d.]+e-")

    def solve(self, text, **options):
        (self.folder / "a.mtx").write_bytes(text.encode())
        return run_job([example("cg"), self.folder / "a.mtx"], "local", targets=4, **options)

    def test_cg_reads_matrix_market_as_people_save_it(self):
        clean = ring_matrix(30, both_triangles=False)
        expected = self.solve(clean).stdout
        self.assertRegex(expected, r"^30 unknowns, \d+ steps; root-mean-square error [\d.]+e-1")
        for text in ("\ufeff" + clean.replace("\n", " \r\n\r\n"), clean.upper().replace("2.5", "\t0.25D+01").strip()):
            self.assertEqual(self.solve(text).stdout, expected)
        self.assertRegex(self.solve(ring_matrix(3, both_triangles=True)).stdout, "^3 unknowns")

    def test_cg_names_the_line_that_is_wrong(self):
        clean = ring_matrix(5, both_triangles=False)
        for text, cause in (
            (clean.replace("real", "complex"), "line 1: expected a coordinate matrix"),
            (clean.replace("2 2 2.5", "2 2 2,5"), "line 5: expected a row, a column and a value"),
            (clean.replace("5 1 -1", "5 0 -1"), "line 13: the entry is outside"),
            (clean.replace("5 1 -1\n", ""), "the file ends"),
            (clean + "1 1 1\n", "line 14: there are more entries"),
        ):
            self.assertIn(cause, self.solve(text, status=1).stderr)

    def test_the_channel_flow_restarts_on_other_targets_with_the_same_result(self):
        whole, parts = self.folder / "whole", self.folder / "parts"
        self.assertRegex(run_job([example("channel"), whole], "local").stdout, r"Poiseuille profile: [\d.]+e-05")
        run_job([example("channel"), parts, 1501], "local", targets=3)
        self.assertIn("from step 1501 to 6000", run_job([example("channel"), parts], "local", targets=1).stdout)
        for name in ("step-6000.npy", "flow.png"):
            self.assertEqual((parts / name).read_bytes(), (whole / name).read_bytes())
        self.assertEqual((whole / "flow.png").read_bytes()[:4], b"\x89PNG")


main()
