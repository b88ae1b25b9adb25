"""The examples that use devices. Those with a native library check their own results."""

from harness import Test, built, main, require, run


def output_of(name):
    return require(run([built(f"examples/{name}")]).stdout, f"the example {name} has no target here")


class Examples(Test):
    def test_kernels_is_the_manuals_example(self):
        self.assertEqual(output_of("kernels"), "3000\n")

    def test_opencl_is_the_manuals_example(self):
        self.assertRegex(output_of("opencl"), r"^(.*: 3\n)+$")

    def test_matrix_product(self):
        self.assertRegex(output_of("matrix_product"), r"^(.*: mean error .*\n)+$")

    def test_fft(self):
        self.assertRegex(output_of("fft"), r"^(.*: mean error .*\n)+$")


main()
