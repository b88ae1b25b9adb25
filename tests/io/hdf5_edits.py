"""What a save into an existing HDF5 file costs and keeps, and the attributes that give numbers their meaning."""

import os

from file_support import FINE, FileTest, h5py, np, sample
from harness import main

FORMATS = (
    {},
    {"libver": "latest", "userblock_size": 512},
    {"track_order": True},  # As netCDF-4 has it.
    {"fs_strategy": "page", "fs_persist": True},
)


def storage_of(dataset):
    properties = (dataset.dtype, dataset.maxshape, dataset.chunks, dataset.compression, dataset.shuffle)
    return (*properties, dataset.fletcher32, dataset.fillvalue, list(dataset.attrs))


class Hdf5Edits(FileTest):
    def save(self, *pairs, **options):
        """Each pair is a place and an array."""
        for number, (_, values) in enumerate(pairs):
            np.save(self.folder / f"{number}.npy", values)
        orders = [(values, f"{number}.npy", place) for number, (place, values) in enumerate(pairs)]
        return self.pass_through(orders, **options)

    def size_of(self, name):
        return (self.folder / name).stat().st_size

    def test_a_save_writes_about_as_much_as_its_dataset_holds(self):
        values = sample("float64", (128, 256))
        self.large_file("a.h5").close()
        for added in (0, 1):  # New datasets, and then the same again.
            log = self.folder / f"log{added}"
            saves = [(f"a.h5:u{step}", values + step + added) for step in range(30)]
            self.assertEqual(self.save(*saves, **self.file_system(log=log)), [FINE] * 30)
            self.assertTrue(1 <= sum(map(int, log.read_text().split())) / (30 * values.nbytes) < 1.1)
            self.assertLess(self.size_of("a.h5"), 400_000 + 31.5 * values.nbytes)
            self.assert_holds("a.h5", **{place[5:]: saved for place, saved in saves})

    def test_a_file_stops_growing_however_its_datasets_are_overwritten(self):
        random = np.random.default_rng(1)
        for options in FORMATS[:2]:
            with self.large_file("a.h5", **options) as file:
                file.create_dataset("packed", (1, 100), "f8", maxshape=(None, 100), chunks=(4, 50), compression="gzip")
            latest = {}
            saves = []
            for name in ["packed", "reshaped", "same"] * 25:
                rows = 100 if name == "same" else random.integers(50, 100)
                latest[name] = random.random((rows, 100)).round(random.integers(1, 9))
                saves.append((f"a.h5:{name}", latest[name]))
            self.assertEqual(self.save(*saves), [FINE] * len(saves))
            self.assert_holds("a.h5", **latest)
            self.assertLess(self.size_of("a.h5"), 400_000 + 8 * 80_000)  # Of about 4 MB that were saved.
            self.assertLessEqual((self.folder / "a.h5").read_bytes().count(b"ferry free list"), 1)

    def test_space_is_not_reused_after_another_program_has_written(self):
        self.large_file("a.h5").close()
        expected = {}
        for step in range(3):
            expected |= {"x": self.matrix + step, "y": self.matrix - step, f"theirs{step}": np.arange(step * 999)}
            self.assertEqual(self.save(("a.h5:x", expected["x"]), ("a.h5:y", expected["y"])), [FINE] * 2)
            with self.hdf5_file("a.h5") as file:
                file[f"theirs{step}"] = expected[f"theirs{step}"]
            self.assert_holds("a.h5", **expected)

    def test_a_dataset_keeps_its_storage_its_scales_and_the_references_to_it(self):
        growing = {"maxshape": (None, 30), "chunks": (8, 16)}
        early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        storages = {
            "grows": ((7, 30), growing | {"compression": "gzip", "shuffle": True, "fillvalue": 5}),
            "shrinks": ((90, 30), growing | {"compression": "lzf", "fletcher32": True}),
            "empty": ((0, 0), {"maxshape": (None, None), "chunks": (9, 9)}),
            "one_chunk": ((40, 30), {"chunks": (40, 30), "compression": "gzip"}),
            "early": ((40, 30), {"chunks": (8, 16), "dcpl": early}),
            "compact": ((40, 30), {"dcpl": compact}),
            "plain": ((40, 30), {}),
            "swapped": ((40, 30), {"dtype": ">f8"}),
        }
        cases = [(options, "local", make) for options in FORMATS for make in (self.large_file, None)]
        for options, transport, make in [*cases, (FORMATS[2], "mpi", self.large_file)]:
            with make("a.h5", **options) if make else h5py.File(self.folder / "a.h5", "w", **options) as file:
                time = file.create_dataset("time", data=np.arange(7), maxshape=(None,))
                time.make_scale("time")
                for name, (shape, storage) in storages.items():
                    made = file.create_dataset(name, shape, **{"dtype": "f8"} | storage, track_order=bool(options))
                    if name in ("grows", "shrinks", "one_chunk"):
                        made[...] = 3
                    made.dims[0].attach_scale(time)
                    made.attrs.update(unit="K", comment="x" * 99)
                    file.attrs[name] = made.ref
                before = {name: storage_of(dataset) for name, dataset in file.items()}
            saves = [(f"a.h5:{name}", self.matrix + added) for added in (1, 0) for name in storages]
            saves.append(("a.h5:time", np.arange(40)))
            self.assertEqual(self.save(*saves, transport=transport), [FINE] * len(saves))
            with self.hdf5_file("a.h5") as file:
                self.assertEqual({name: storage_of(dataset) for name, dataset in file.items()}, before)
                self.assertLess(file["shrinks"].id.get_storage_size(), self.matrix.nbytes * 0.8)
                for name in storages:
                    np.testing.assert_array_equal(file[file.attrs[name]], self.matrix, name)
                    np.testing.assert_array_equal(file[name].dims[0]["time"], np.arange(40))
                    self.assertTrue(h5py.h5ds.is_attached(file[name].id, file["time"].id, 0))
                file["grows"].resize(41, axis=0)
                self.assertEqual(file["grows"][40, 0], 5)

    def test_an_array_that_does_not_fit_leaves_a_dataset_extendable_or_is_refused(self):
        with self.large_file("a.h5") as file:
            for name, dtype, columns in (("retyped", "i2", 30), ("wider", "f8", 20), ("scaled", "f4", 30)):
                storage = {"maxshape": (None, columns), "chunks": (4, 9), "compression": "lzf"}
                file.create_dataset(name, (4, columns), dtype, **storage)
            file["scaled"].dims[0].attach_scale(file.create_dataset("time", (4,), "f8"))
            file.create_dataset("series", (4,), "f8", maxshape=(None,))
            file.create_dataset("rounded", (40, 30), "f8", scaleoffset=1)
        refusals = {"scaled": "dimension scales. It holds float32", "series": "extendable", "rounded": "may round"}
        outcomes = self.save(*[(f"a.h5:{name}", self.matrix) for name in ("retyped", "wider", *refusals)])
        for message, cause in zip(outcomes, [FINE, FINE, *refusals.values()], strict=True):
            self.assertIn(cause, message)
        self.assertEqual(self.pass_through([(self.matrix, "a.h5:retyped", "a.h5:again")]), [FINE])
        self.assert_holds("a.h5", retyped=self.matrix, wider=self.matrix, again=self.matrix)
        with self.hdf5_file("a.h5") as file:
            for name in ("retyped", "wider"):
                self.assertEqual(storage_of(file[name])[:4], (np.float64, (None, 30), (4, 9), "lzf"))

    def test_readers_and_other_hard_links_keep_the_old_content_and_a_writer_is_named(self):
        with self.large_file("a.h5") as file:
            file["x"] = -self.matrix
            self.assertIn("open for writing elsewhere", self.save(("a.h5:x", self.matrix))[0])
        with h5py.File(self.folder / "a.h5", "r") as reader:
            self.assertEqual(self.save(("a.h5:x", self.matrix + 1), ("a.h5:x", self.matrix)), [FINE] * 2)
            self.assert_same(reader["x"][()], -self.matrix)
        os.link(self.folder / "a.h5", self.folder / "backup.h5")
        self.assertEqual(self.save(("a.h5:x", self.matrix * 2)), [FINE])
        self.assert_holds("a.h5", x=self.matrix * 2)
        self.assert_holds("backup.h5", x=self.matrix)

    def encoded_file(self):
        numbers = np.array([[-100, 0, 7], [-1, 99, 7]])
        variables = {
            "packed": ("i2", {"scale_factor": np.float32(0.5), "add_offset": [10.0], "_FillValue": np.int16(99)}),
            "shifted": ("f8", {"add_offset": 273}),
            "identity": ("i2", {"scale_factor": 1.0, "add_offset": 0.0, "_FillValue": np.int16(-32767)}),
            "gaps": ("i2", {"missing_value": [7, -1]}),
            "filled": ("f8", {"_FillValue": -100.0}),
            "bytes": ("i1", {"_Unsigned": np.bytes_("true")}),
            "counts": ("i1", {"_Unsigned": "True", "_FillValue": np.int8(-1), "scale_factor": 2}),
            "unclear": ("i2", {"scale_factor": "0.1"}),
        }
        with self.large_file("a.h5") as file:
            for name, (dtype, attributes) in variables.items():
                file.create_dataset(name, data=numbers.astype(dtype)).attrs.update(attributes)
        return numbers

    def test_a_load_gives_the_values_that_the_numbers_stand_for(self):
        numbers = self.encoded_file()
        expected = {
            "packed": np.array([[-40, 10, 13.5], [9.5, np.nan, 13.5]]),
            "shifted": numbers + 273.0,
            "identity": numbers.astype("i2"),
            "gaps": np.array([[-100, 0, np.nan], [np.nan, 99, np.nan]]),
            "filled": np.array([[np.nan, 0, 7], [-1, 99, 7]]),
            "bytes": np.array([[156, 0, 7], [255, 99, 7]], "u1"),
            "counts": np.array([[312, 0, 14], [np.nan, 198, 14]]),
        }
        refusals = {"packed": "scale_factor.* Use load<double>", "gaps": "missing.* Use load<double>"}
        refusals |= {"bytes": "uint8, not int16", "unclear": "scale_factor is not one number"}
        orders = [(values, f"a.h5:{name}", f"{name}.npy") for name, values in expected.items()]
        orders += [(expected["identity"], f"a.h5:{name}", "refused.npy") for name in refusals]
        for transport in ("local", "mpi"):
            causes = [FINE] * len(expected) + list(refusals.values())
            for message, cause in zip(self.pass_through(orders, transport), causes, strict=True):
                self.assertRegex(message, cause)
            for name, values in expected.items():
                self.assert_same(np.load(self.folder / f"{name}.npy"), values)

    def test_a_save_leaves_no_attribute_that_misstates_its_values(self):
        numbers = self.encoded_file()
        saves = [("packed", "i2", "scale_factor"), ("packed", "f8", "scale_factor"), ("shifted", "f8", "add_offset")]
        saves += [("bytes", "i2", "_Unsigned"), ("bytes", "u1", FINE), ("identity", "i2", FINE)]
        outcomes = self.save(*[(f"a.h5:{name}", np.full((2, 3), 200, dtype)) for name, dtype, _ in saves])
        for message, (_, _, cause) in zip(outcomes, saves, strict=True):
            self.assertIn(cause, message)
        self.assert_holds("a.h5", packed=numbers, shifted=numbers, bytes=200 - 256, identity=200)


main()
