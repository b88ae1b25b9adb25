"""Saves on file systems that are unlike a local disk, and saves that stop at any point."""

import errno
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

from file_support import FINE, FileTest, h5py, np
from harness import main, run_job, scenario


class FileSystems(FileTest):
    def setUp(self):
        super().setUp()
        np.save(self.folder / "new.npy", self.matrix)

    def save_to(self, *places, **options):
        return self.pass_through([(self.matrix, "new.npy", place) for place in places], **options)

    def check_saves_and_loads(self, transports=("local",), **oddities):
        for transport in transports:
            with self.large_file("large.h5") as file:
                file["old"] = np.zeros((40, 30))
            places = ["out.npy", "small.h5:a", "small.h5:b", "large.h5:old", "large.h5:added"]
            orders = [(self.matrix, *pair) for pair in zip(["new.npy", *places], places)]
            self.assertEqual(self.pass_through(orders, transport, **self.file_system(**oddities)), [FINE] * 5)
            self.assert_same(np.load(self.folder / "out.npy"), self.matrix)
            self.assert_holds("large.h5", old=self.matrix, added=self.matrix)
            self.assertEqual(list(self.folder.glob("*.saving")), [])

    def test_nfs_clients_do_not_undo_each_others_writes_and_leave_no_folder(self):
        self.check_saves_and_loads(nfs=1, no_locks=errno.ENOLCK)
        self.check_saves_and_loads(("local", "mpi"), nfs=1)

    def test_a_file_system_needs_neither_locks_nor_mappings(self):
        self.check_saves_and_loads(no_mmap=1)
        self.check_saves_and_loads(no_locks=errno.EOPNOTSUPP)
        self.check_saves_and_loads(("local", "mpi"), no_locks=errno.ENOSYS)

    def test_jobs_take_turns_without_locks_even_after_one_was_killed(self):
        self.large_file("a.h5").close()

        def save(name, status=0, **oddities):
            job = scenario("save_ones", self.folder / "a.h5", name, 100_000)
            return run_job(job, "local", 1, status=status, **self.file_system(no_locks=errno.ENOSYS, **oddities))

        save("killed", None, kill_at=3)
        self.assertTrue((self.folder / "a.h5.saving/ferry-owner").exists())
        with ThreadPoolExecutor() as pool:
            self.assertEqual([result.stdout.strip() for result in pool.map(save, "abcd")], [FINE] * 4)
        self.assert_holds("a.h5", **dict.fromkeys("abcd", np.ones(100_000)))
        self.assertEqual(list(self.folder.glob("*.saving")), [])

    def test_h5py_reads_the_old_or_the_new_wherever_a_save_is_killed(self):
        old = -self.matrix
        for libver, name in (("earliest", "added"), ("earliest", "chunks"), ("latest", "plain")):
            with self.large_file("model.h5", libver=libver) as file:
                file.update({f"d{number}": [number] for number in range(8)}, plain=old)
                file.create_dataset("chunks", data=old, chunks=(20, 30), maxshape=(None, 30), compression="gzip")
            outcomes = set()
            for step in itertools.count(1):
                shutil.rmtree(self.folder / "a.h5.saving", ignore_errors=True)
                shutil.copy(self.folder / "model.h5", self.folder / "a.h5")
                inode = os.stat(self.folder / "a.h5").st_ino
                printed = self.save_to(f"a.h5:{name}", status="any", **self.file_system(kill_at=step))
                with h5py.File(self.folder / "a.h5", "r") as file:
                    is_new = name in file and np.array_equal(file[name], self.matrix)
                expected = {f"d{number}": [number] for number in range(8)} | {"plain": old, "chunks": old}
                self.assert_holds("a.h5", **expected | ({name: self.matrix} if is_new else {}))
                if printed == [FINE]:
                    break
                outcomes.add(is_new)
            self.assertEqual((outcomes, is_new, os.stat(self.folder / "a.h5").st_ino), ({False, True}, True, inode))

    def tear(self):
        with self.large_file("a.h5") as file:
            file["torn"] = -self.matrix
        self.save_to("a.h5:torn", status=None, **self.file_system(tear=1))
        self.assertTrue((self.folder / "a.h5.saving/ferry-journal").exists())

    def test_the_next_load_or_save_completes_one_that_a_power_cut_has_torn(self):
        for next_order in (("a.h5:torn", "out.npy"), ("new.npy", "a.h5:next")):
            self.tear()
            self.assertEqual(self.pass_through([(self.matrix, *next_order)]), [FINE])
            self.assert_holds("a.h5", torn=self.matrix)
            self.assertEqual(list(self.folder.glob("*.saving")), [])

    def test_a_journal_is_not_applied_to_another_file(self):
        self.tear()
        with self.large_file("a.h5") as file:
            file["other"] = np.ones(9000)
        self.assertEqual(self.save_to("a.h5:next"), [FINE])
        self.assert_holds("a.h5", other=np.ones(9000), next=self.matrix)


main()
