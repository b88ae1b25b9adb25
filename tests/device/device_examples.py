"""The examples that use devices. Those with a native library check their own results."""

import re

from harness import Test, built, main, require, run


def output_of(name):
    return require(run([built(f"examples/{name}")]).stdout, f"the example {name} has no target here")


class Examples(Test):
    def test_kernels_is_the_manuals_example(self):
        self.assertEqual(output_of("kernels"), "3000\n")

    def test_lennard_jones_conserves_energy_and_agrees_between_targets(self):
        output = run([built("examples/lennard_jones"), "5", "60"], FERRY_EMULATED_GPUS="1").stdout
        rows = {line.split(":")[0]: list(map(float, re.findall(r"-?\d+\.\d+", line))) for line in output.splitlines()}
        self.assertLessEqual({"cpu", "emulated"}, set(rows))
        temperature, heated, isolated = rows["cpu"]
        self.assertAlmostEqual(temperature, 1.5, delta=0.2)
        self.assertAlmostEqual(isolated, heated, delta=2e-3)
        for row in rows.values():
            for found, expected in zip(row, rows["cpu"]):
                self.assertAlmostEqual(found, expected, delta=1e-7)

    def test_opencl_is_the_manuals_example(self):
        self.assertRegex(output_of("opencl"), r"^(.*: 3\n)+$")

    def test_matrix_product(self):
        self.assertRegex(output_of("matrix_product"), r"^(.*: mean error .*\n)+$")

    def test_fft(self):
        self.assertRegex(output_of("fft"), r"^(.*: mean error .*\n)+$")


main()
