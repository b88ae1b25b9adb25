"""What the tests of files share."""

import itertools

from harness import Test, built, import_packaged, require, run_job, scenario, setting, unsanitized

np, h5py = import_packaged("numpy", "h5py")

FINE = "nothing was thrown"


def sample(dtype, shape):
    random = np.random.default_rng(len(shape))
    values = random.integers(0, 2 if dtype == "bool" else 100, shape).astype(dtype)
    return values + 1j * values[::-1] if values.dtype.kind == "c" else values


class FileTest(Test):
    layouts = ("rows", "cyclic", "halo", "rows", "cyclic")  # The orders take them in turn.

    def setUp(self):
        require(np and h5py, "NumPy or h5py is not installed")
        self.matrix = sample("float64", (40, 30))

    def pass_through(self, orders, transport="local", status=0, **variables):
        """Each order is an array like the one to load, and where from and to: "name.npy" or "name.h5:dataset"."""
        lines = []
        for (like, *places), layout in zip(orders, itertools.cycle(self.layouts)):
            quoted = [f'"{self.folder / path}" "{name}"' for path, _, name in (each.partition(":") for each in places)]
            lines.append(f"{like.dtype.name}:{like.ndim} {layout} {' '.join(quoted)}\n")
        (self.folder / "orders").write_text("".join(lines))
        job = scenario("pass_files_through", self.folder / "orders")
        result = run_job(job, transport, targets=3, status=status, **variables)
        if status == 0:
            self.assertEqual(result.stderr, "")
        return result.stdout.splitlines()

    def assert_same(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found, expected)

    def hdf5_file(self, name):
        require(setting("HDF5"), "ferry was built without HDF5")
        return h5py.File(self.folder / name, "a")

    def file_system(self, **oddities):
        """The variables under which the test's folder behaves as odd_file_system.cpp describes."""
        unsanitized()
        variables = {f"ODD_{name.upper()}": str(value) for name, value in oddities.items()}
        return variables | {"ODD_FOLDER": str(self.folder), "LD_PRELOAD": str(built("tests/libodd_file_system.so"))}

    def large_file(self, name, **options):
        """An open HDF5 file with so much else in it that a save does not copy it."""
        require(setting("HDF5"), "ferry was built without HDF5")
        file = h5py.File(self.folder / name, "w", **options)
        file["ballast"] = np.arange(50_000)
        return file

    def assert_holds(self, name, **datasets):
        with h5py.File(self.folder / name, "r") as file:
            for dataset, values in (datasets | {"ballast": np.arange(50_000)}).items():
                np.testing.assert_array_equal(file[dataset][()], values, dataset)
