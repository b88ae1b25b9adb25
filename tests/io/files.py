"""Files that real NumPy and h5py write and read, and saves that fail."""

import gzip
import itertools
import os
import subprocess
from pathlib import Path

from file_support import FINE, FileTest, h5py, np, sample
from harness import main, require, run, run_job, scenario, tool

TYPES = {"bool": 1, "uint8": 2, "int16": 3, "int64": 1, "float32": 3, "float64": 2, "complex64": 1, "complex128": 2}
SHAPES = {1: [(0,), (1,), (30_011,)], 2: [(3, 0), (1, 2), (211, 97)], 3: [(0, 2, 3), (2, 1, 1), (7, 53, 101)]}


def samples():
    return [sample(dtype, shape) for dtype, rank in TYPES.items() for shape in SHAPES[rank]]


def big_endian(values):
    return values.astype(values.dtype.newbyteorder(">"))


class Files(FileTest):
    def test_numpy_files_go_both_ways_and_come_back_byte_for_byte(self):
        forms = itertools.cycle(itertools.product((1, 2, 3), (np.asarray, big_endian)))
        cases = [(values, order, *next(forms)) for values in samples() for order in "CF"]
        for number, (values, order, version, encode) in enumerate(cases):
            with open(self.folder / f"{number}.npy", "wb") as file:
                np.lib.format.write_array(file, np.array(encode(values), order=order), (version, 0))
        for transport in ("local", "mpi"):
            orders = [(case[0], f"{number}.npy", f"{transport}{number}.npy") for number, case in enumerate(cases)]
            self.assertEqual(self.pass_through(orders, transport), [FINE] * len(orders))
            for values, _, saved in orders:
                self.assert_same(np.load(self.folder / saved), values)
                np.save(self.folder / "model.npy", values)
                if np.lib.NumpyVersion(np.__version__) >= "1.24.0":  # Earlier ones pad otherwise.
                    self.assertEqual((self.folder / saved).read_bytes(), (self.folder / "model.npy").read_bytes())

    def test_h5py_files_go_both_ways(self):
        large = [values for values in samples() if values.size > 100]
        storages = [{"chunks": True, "compression": "gzip", "shuffle": True}]
        storages += [{"compression": "lzf", "fletcher32": True}]
        cases = [(values, values, {}) for values in samples()] + [(values, big_endian(values), {}) for values in large]
        cases += [(values, values, storage) for values in large for storage in storages]
        cases += [(self.matrix, self.matrix, {"chunks": (64, 7), "maxshape": (None, 30)})]
        with self.hdf5_file("in.h5") as file:
            for number, (_, stored, storage) in enumerate(cases):
                file.create_dataset(f"d{number}", data=stored, **storage)
            file.create_dataset("unwritten", (40, 30), "f8", fillvalue=2.5)
        with h5py.File(self.folder / "other.h5", "w", userblock_size=512, libver="latest") as file:
            file["a/größe"] = self.matrix
            file["link"] = h5py.ExternalLink("in.h5", "d17")
        sources = [(case[0], f"in.h5:d{number}") for number, case in enumerate(cases)]
        sources += [(np.full((40, 30), 2.5), "in.h5:unwritten"), (self.matrix, "other.h5:/a/größe")]
        sources += [(cases[17][0], "other.h5:link")]
        for transport in ("local", "mpi"):
            orders = [(*source, f"{transport}.h5:run/{number}") for number, source in enumerate(sources)]
            self.assertEqual(self.pass_through(orders, transport), [FINE] * len(orders))
            with self.hdf5_file(f"{transport}.h5") as file:
                for number, (values, _) in enumerate(sources):
                    self.assert_same(file[f"run/{number}"][()], values)

    def test_a_save_keeps_the_rest_of_an_hdf5_file_and_reuses_its_room(self):
        np.save(self.folder / "new.npy", self.matrix)
        with self.hdf5_file("out.h5") as file:
            file["alike"] = np.zeros((40, 30))
            file.create_dataset("unlike", data=np.arange(9), compression="gzip")
            file["kept"] = "text"
            for name in ("/", "alike", "unlike"):
                file[name].attrs.update(unit="m/s", steps=[1, 2])
        orders = [(self.matrix, "new.npy", f"out.h5:{name}") for name in ("alike", "unlike", "added")]
        self.assertEqual(self.pass_through(orders), [FINE] * 3)
        size = (self.folder / "out.h5").stat().st_size
        self.pass_through(orders * 3)
        self.assertEqual((self.folder / "out.h5").stat().st_size, size)
        with self.hdf5_file("out.h5") as file:
            for name in ("alike", "unlike", "added"):
                self.assert_same(file[name][()], self.matrix)
            for name in ("/", "alike", "unlike"):
                self.assertEqual((file[name].attrs["unit"], list(file[name].attrs["steps"])), ("m/s", [1, 2]))
            self.assertEqual(file["kept"][()], b"text")

    def test_a_save_to_a_link_or_a_dimension_scale_harms_no_other_dataset(self):
        np.save(self.folder / "new.npy", self.matrix)
        with self.hdf5_file("out.h5") as file:
            file["first"] = np.zeros((40, 30))
            file.update(soft=h5py.SoftLink("/first"), hard=file["first"])
            file["first"].dims[0].attach_scale(file.create_dataset("scale", data=np.arange(40), compression="gzip"))
        outcomes = self.pass_through([(self.matrix, "new.npy", f"out.h5:{name}") for name in ("soft", "hard", "scale")])
        self.assertEqual(outcomes[:2], [FINE] * 2)
        self.assertIn("dimension scale", outcomes[2])
        with self.hdf5_file("out.h5") as file:
            self.assertEqual([file[name][()].any() for name in ("first", "soft", "hard")], [False, True, True])

    def test_files_that_cannot_be_used_name_the_cause_and_stay_as_they_are(self):
        np.save(self.folder / "good.npy", self.matrix)
        np.savez(self.folder / "many.npz", self.matrix)
        for name, dtype in (("half", "f2"), ("records", "f8,i4"), ("objects", "O"), ("text", "U3")):
            np.save(self.folder / name, np.zeros((2, 2), dtype))
        (self.folder / "packed.npy").write_bytes(gzip.compress((self.folder / "good.npy").read_bytes()))
        (self.folder / "notes").write_text("1,2,3\n")
        with self.hdf5_file("data") as file:
            file.update({"group/x": self.matrix, "scalar": 1.0, "text": "abc", "whole": np.zeros((2, 2), "i4")})
            file["far"] = h5py.ExternalLink("notes", "x")
            file.create_dataset("vast", (10**7, 10**7), "f8", chunks=(9, 9))
            damaged = file.create_dataset("damaged", data=self.matrix, compression="gzip").id.get_chunk_info(0)
        h5py.File(self.folder / "matlab.mat", "w", userblock_size=2048).close()
        content = bytearray((self.folder / "data").read_bytes())
        content[damaged.byte_offset + 20] ^= 0xFF
        (self.folder / "data").write_bytes(content)
        (self.folder / "cut.h5").write_bytes(content[:-100])
        loads = {
            "many.npz": "zip archive",
            "half.npy": "float16, not float64",
            "records.npy": "structured type",
            "objects.npy": "no number",
            "text.npy": "no number",
            "packed.npy": "gzip",
            "notes": "not a .npy file",
            "good.npy:x": "has no datasets",
            "data": "HDF5 file. Name a dataset",
            "notes:x": "not an HDF5 file",
            "cut.h5:whole": "truncated",
            "data:missing/x": "no such dataset. The file holds damaged, far, group",
            "data:group": "a group's",
            "data:scalar": "rank is 0",
            "data:text": "strings",
            "data:whole": "int32, not float64",
            "data:vast": "cannot allocate",
            "data:damaged": "HDF5 says: inflate",
        }
        saves = {
            "data": "datasets would be lost",
            "matlab.mat": "datasets would be lost",
            "data:group": "a group's",
            "data:whole/x": "not a group",
            "data:far": "another file",
            "notes:x": "not an HDF5 file",
            "good.npy:x": "Use .npy or .h5",
        }
        orders = [(self.matrix, name, "out.npy") for name in loads]
        orders += [(self.matrix, "good.npy", name) for name in saves]
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for message, cause in zip(self.pass_through(orders), [*loads.values(), *saves.values()], strict=True):
            self.assertIn(cause, message)
        (self.folder / "orders").unlink()
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def previous_files(self, folder):
        """One of each format, with a dataset's name."""
        np.save(folder / "a.npy", self.matrix)
        yield folder / "a.npy", ""
        with self.hdf5_file(folder / "a.h5") as file:
            file.update(state=self.matrix, other=self.matrix)
        yield folder / "a.h5", "state"

    def test_a_save_that_is_killed_midway_leaves_the_previous_file(self):
        for path, dataset in self.previous_files(self.folder):
            before = path.read_bytes()
            result = run_job(scenario("die_while_saving", path, dataset, "target"), "local")
            self.assertRegex(result.stdout, "target 2 .*SIGKILL")
            self.assertFalse(Path(f"{path}.saving").exists())
            for transport in ("local", "auto"):
                run_job(scenario("die_while_saving", path, dataset, "host"), transport, status=None)
                self.assertTrue(Path(f"{path}.saving").exists())
                self.assertEqual(path.read_bytes(), before)
            self.assertEqual(run_job(scenario("save_ones", path, dataset, 5), "local").stdout.strip(), FINE)
            self.assertFalse(Path(f"{path}.saving").exists())

    def test_a_full_disk_leaves_the_previous_file(self):
        mount = [tool("mount"), "-t", "tmpfs", "-o", "size=2m", "small", self.folder]
        require(os.geteuid() == 0 and subprocess.run(mount).returncode == 0, "cannot mount a small file system")
        self.addCleanup(run, ["umount", self.folder])
        for path, dataset in self.previous_files(self.folder):
            before = path.read_bytes()
            for transport in ("local", "mpi"):
                result = run_job(scenario("save_ones", path, dataset, 300_000), transport)
                self.assertRegex(result.stdout, "cannot save .*No space left on device. Make room")
                self.assertEqual((path.read_bytes(), list(self.folder.glob("*.saving"))), (before, []))
        with self.large_file("b.h5") as file:
            file.create_dataset("chunks", (9,), "f8", maxshape=(None,), chunks=(1000,))
        path = self.folder / "b.h5"
        before = path.read_bytes()
        for dataset in ("new", "chunks"):
            result = run_job(scenario("save_ones", path, dataset, 300_000), "local")
            self.assertRegex(result.stdout, "cannot save .*No space left on device. Make room")
            self.assertEqual((path.read_bytes(), list(self.folder.glob("*.saving"))), (before, []))


main()
