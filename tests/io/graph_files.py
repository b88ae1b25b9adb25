"""The arrays of graphs, in files that real NumPy and h5py write and read."""

import errno
import json

from file_support import FINE, FileTest, h5py, np, sample
from harness import main

SHAPES = [
    ("bool", (5,)),
    ("complex64", (30_011,)),
    ("float64", (3, 0)),
    ("float64", (2, 20_001)),
    ("float64", (9_001, 3)),
    ("int16", (7, 53, 301)),
    ("float64", (2, 13, 31, 41)),
    ("int32", (4, 3, 5, 7, 11, 13)),
]


class GraphFiles(FileTest):
    layouts = ("cpus",)

    def each_kind_of_graph(self):
        """Yields the options of `pass_through`."""
        for layout, transport in (("cpus", "local"), ("cpus", "mpi"), ("devices", "local")):
            self.layouts = (layout,)
            yield {"transport": transport, "FERRY_EMULATED_GPUS": "2" if layout == "devices" else "0"}

    def test_numpy_files_go_both_ways_in_either_order_and_up_to_six_dimensions(self):
        orders = []
        for number, values in enumerate(sample(*each) for each in SHAPES):
            np.save(self.folder / f"c{number}.npy", values)
            np.save(self.folder / f"f{number}.npy", np.asfortranarray(values.astype(values.dtype.newbyteorder(">"))))
            orders += [(values, f"{order}{number}.npy", f"out-{order}{number}.npy") for order in "cf"]
        for options in self.each_kind_of_graph():
            self.assertEqual(self.pass_through(orders, **options), [FINE] * len(orders))
            for values, _, saved in orders:
                self.assert_same(np.load(self.folder / saved), values)
                (self.folder / saved).unlink()

    def test_datasets_go_both_ways_and_keep_their_chunks(self):
        samples = [sample(*each) for each in SHAPES if 0 not in each[1]]
        with self.hdf5_file("in.h5") as file:
            for number, values in enumerate(samples):
                file[f"plain{number}"] = values
                file.create_dataset(f"packed{number}", data=values, compression="gzip")
        orders = [(values, f"in.h5:packed{n}", f"out.h5:plain{n}") for n, values in enumerate(samples)]
        orders += [(values, f"in.h5:plain{n}", f"out.h5:packed{n}") for n, values in enumerate(samples)]
        for options in self.each_kind_of_graph():
            with h5py.File(self.folder / "out.h5", "w") as file:
                for number, values in enumerate(samples):
                    file.create_dataset(f"packed{number}", values.shape, values.dtype, compression="lzf")
            self.assertEqual(self.pass_through(orders, **options), [FINE] * len(orders))
            with self.hdf5_file("out.h5") as file:
                for number, values in enumerate(samples):
                    self.assert_same(file[f"plain{number}"][()], values)
                    self.assert_same(file[f"packed{number}"][()], values)
                    self.assertEqual(file[f"packed{number}"].compression, "lzf")

    def test_each_node_has_only_its_own_share(self):
        values = sample("float64", (300, 200))
        np.save(self.folder / "in.npy", values)
        with self.hdf5_file("out.h5") as file:
            file.create_dataset("chunked", values.shape, "f8", chunks=(10, 50))
        orders = [(values, "in.npy", "out.npy"), (values, "in.npy", "out.h5:chunked")]
        trace = self.folder / "trace.json"
        self.assertEqual(self.pass_through(orders, "mpi", FERRY_TRACE=str(trace)), [FINE] * 2)
        events = json.loads(trace.read_text())["traceEvents"]
        self.assertEqual({each["args"]["target"] for each in events if each.get("cat") == "task"}, {1, 2, 3})
        self.assertEqual([each for each in events if each.get("cat") == "transfer"], [])

    def test_nfs_clients_do_not_undo_each_others_writes(self):
        values = sample("float64", (301, 99))
        np.save(self.folder / "in.npy", values)
        for oddities in ({}, {"no_locks": errno.ENOLCK}):
            variables = self.file_system(nfs=1, **oddities)
            self.assertEqual(self.pass_through([(values, "in.npy", "out.npy")], **variables), [FINE])
            self.assert_same(np.load(self.folder / "out.npy"), values)
            (self.folder / "out.npy").unlink()

    def test_a_file_that_does_not_fit_names_the_cause_once(self):
        values = sample("float64", (300, 200))
        np.save(self.folder / "four.npy", np.zeros((1, 2, 3, 4)))
        np.save(self.folder / "seven.npy", np.zeros((1,) * 7))
        with self.hdf5_file("in.h5") as file:
            file.create_dataset("vast", (10**7, 10**7), "f8", chunks=(9, 9))
            damaged = file.create_dataset("damaged", data=values, compression="gzip").id
            offsets = [damaged.get_chunk_info(each).byte_offset for each in range(damaged.get_num_chunks())]
        content = bytearray((self.folder / "in.h5").read_bytes())
        for offset in offsets:
            content[offset + 20] ^= 0xFF
        (self.folder / "in.h5").write_bytes(content)
        causes = {
            "absent.npy": "cannot load .*absent.npy': No such file",
            "four.npy": "its rank is 4, not 2. Use a graph's load<T, 4>",
            "seven.npy": "Reshape it to 1 to 6 dimensions",
            "in.h5:vast": "cannot make the array vast",
            "in.h5:damaged": "cannot load the dataset 'damaged' .*HDF5 says: inflate",
        }
        messages = self.pass_through([(values, name, "out.npy") for name in causes])
        for message, cause in zip(messages, causes.values(), strict=True):
            self.assertRegex(message, cause)


main()
