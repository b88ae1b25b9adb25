"""Every verdict of `ferry advise`, on small loops."""

import advising
import harness
from advising import SOURCES


class Verdicts(advising.Test):
    def check(self, name, *flags, options=()):
        program = self.build(SOURCES / name, *flags)
        self.check_verdicts(SOURCES / name, self.advise(program, options=options))

    def test_c(self):
        self.check("verdicts.c")

    def test_c_unoptimised_and_in_full(self):
        self.check("verdicts.c", "-O0", options=["--full"])

    def test_c_with_fast_mathematics(self):
        self.check("verdicts.c", "-O3", "-ffast-math", "-march=native")

    def test_cpp(self):
        self.check("verdicts.cpp")

    def test_cpp_unoptimised(self):
        self.check("verdicts.cpp", "-O0")


harness.main()
