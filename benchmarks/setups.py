"""The jobs that the groups of measures start."""

from dataclasses import dataclass
from pathlib import Path

from harness import Benchmark, Measurement

PINNED = {"FERRY_TARGETS": "1", "FERRY_BIND": "cores"}
SHARED_MEMORY = ["--mca", "pml", "ob1", "--mca", "btl", "vader,self"]
TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"]


@dataclass(frozen=True)
class Setup:
    programs: Path
    mpirun: str
    compiler: str

    def ferry(self, **settings: str) -> Benchmark:
        return Benchmark([self.programs / "with_ferry"], **settings)

    def ranks(self, program: str, network: list[str], count: int = 2, **settings: str) -> Benchmark:
        binding = ["--bind-to", "hwthread", "--map-by", "hwthread"] if count == 2 else ["--oversubscribe"]
        return Benchmark([self.mpirun, "-n", str(count), *binding, *network, self.programs / program], **settings)


def per_bounce(ferry: Benchmark) -> Measurement:
    """A round trip in units of a bounce taken beside it, since two jobs may find their cores differently placed."""

    def measure() -> float:
        requests = [ferry.measurement(name, 5000) for name in ("round_trip", "bounce", "round_trip")]
        _, bounce, trip = ferry.measure(requests)
        return trip / bounce

    return measure
