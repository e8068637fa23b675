"""The cache from outside: its variables and hipfuse cache, with the real compiler."""

import json
import os
import unittest

import numpy as np
from support import SCALED_SUMS, CommandTest, negation, pointwise, scaled_sums_arrays

X = np.arange(6, dtype=np.float32).reshape(2, 3)


class CacheTest(CommandTest):
    def negate(self, **variables):
        """Checks the result, and returns stderr."""
        messages = self.run_graph(negation(), {"x": X}, **variables).stderr
        self.assert_outputs({"y": -X})
        return messages

    def snapshot(self):
        return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in self.cache.iterdir()}

    def test_a_second_process_hits(self):
        self.assert_mentions(self.negate(HIPFUSE_LOG="info"), "cache miss", "compiled in")
        self.assertRegex(
            self.negate(HIPFUSE_LOG="info", HIPFUSE_DUMP_DIR="dump"), r"^hipfuse: cache hit .*\n$"
        )
        (source,) = (self.folder / "dump").iterdir()
        self.assertIn(source.read_text(), self.hipfuse("explain", "graph.json", "--source").stdout)

    def test_names_uids_and_scalar_values_do_not_change_a_key(self):
        self.hipfuse("cache", "warm", SCALED_SUMS)

        def disguise(record):
            renamed = {key: 100 - value if key.endswith("uid") else value for key, value in record.items()}
            return renamed | {key: record[key] * 2 for key in ("name", "value") if key in record}

        inputs, outputs = scaled_sums_arrays()
        content = json.loads(SCALED_SUMS.read_text(), object_hook=disguise)
        self.run_graph(content, {"xx": inputs["x"], "scalescale": inputs["scale"]}, HIPFUSE_COMPILE="never")
        self.assert_outputs({"yy": outputs["y"] + 3, "sumssums": outputs["sums"] + 3 * 37})

    def test_another_instruction_set_or_compiler_misses(self):
        self.negate()
        compiler = self.folder / "compiler"
        for options, event in [
            ("", "cache hit"),
            ("-D__NEW_EXTENSION__=1", "cache miss"),
            ("""-U__VERSION__ -D__VERSION__='"99.1"'""", "cache miss"),
        ]:
            compiler.write_text(f'#!/bin/sh\nexec c++ {options} "$@"\n')
            compiler.chmod(0o700)
            self.assertIn(event, self.negate(HIPFUSE_CXX=str(compiler), HIPFUSE_LOG="info"))

    def test_a_warm_folder_needs_no_compiler(self):
        bare = {"PATH": str(self.folder)}
        self.hipfuse("doctor", status=1, **bare)
        compiler = self.folder / "other version"
        compiler.write_text("""#!/bin/sh\nexec c++ -U__VERSION__ -D__VERSION__='"99.1"' "$@"\n""")
        compiler.chmod(0o700)
        self.negate(HIPFUSE_CXX=str(compiler))
        self.assertIn("cache hit", self.negate(HIPFUSE_LOG="info", **bare))
        self.assertIn("from the cache alone", self.hipfuse("doctor", **bare).stdout)
        refusal = self.run_graph(
            negation((6,)) | {"nodes": [pointwise("abs", [1], 2)]}, {"x": X.ravel()}, status=1, **bare
        )
        self.assert_mentions(refusal.stderr, "no C++ compiler", "cache warm")

    def test_a_bad_value_names_its_variable(self):
        for name in ("CACHE", "CACHE_MAX_SIZE", "COMPILE", "LOG", "DEVICE", "NUM_THREADS", "CXX"):
            with self.subTest(name):
                refusal = self.run_graph(negation(), {"x": X}, status=1, **{"HIPFUSE_" + name: "banana"})
                self.assert_mentions(refusal.stderr, "HIPFUSE_" + name, "banana")

    def test_the_default_folder_is_private(self):
        self.assertEqual(self.negate(HIPFUSE_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(self.folder)), "")
        self.assertEqual((self.folder / ".cache" / "hipfuse").stat().st_mode & 0o777, 0o700)

    def test_a_run_outlives_a_useless_folder(self):
        self.cache.write_text("a plain file")
        for variables in ({}, {"HIPFUSE_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": ""}):
            self.assertRegex(self.negate(**variables), r"^hipfuse: warning: .*\n$")

    def test_a_damaged_entry_is_reported_then_replaced(self):
        self.negate()
        (entry,) = self.cache.iterdir()
        entry.write_bytes(entry.read_bytes().replace(b"\x7fELF", b"\x7fELG"))
        before = self.snapshot()
        (unsound,) = self.json_of("cache", "verify", status=1)["unsound"]
        self.assertEqual(unsound, {"path": str(entry), "problem": "its checksum is wrong"})
        self.assertIn("unsound", self.hipfuse("cache", "list").stdout)
        self.assertEqual(self.snapshot(), before)

        self.assertRegex(self.negate(), r"^hipfuse: warning: .*checksum.*\n$")
        self.assertEqual(self.json_of("cache", "verify"), {"entries": 1, "unsound": []})

    def test_verify_refuses_a_missing_folder(self):
        self.assert_mentions(
            self.hipfuse("cache", "verify", status=1).stderr, "HIPFUSE_CACHE_DIR", "not a folder"
        )
        self.hipfuse("cache", "verify", HIPFUSE_CACHE_PATH=str(self.folder))
        refusal = self.hipfuse("cache", "verify", status=1, HIPFUSE_CACHE_PATH="mistyped")
        self.assert_mentions(refusal.stderr, "HIPFUSE_CACHE_PATH", "mistyped", "not a folder")

    def test_a_warmed_folder_serves_with_no_compile(self):
        paths = [self.save_graph(negation()), SCALED_SUMS]
        for compiled in (2, 0):
            report = self.json_of("cache", "warm", *paths, "--target", "cpu")
            self.assertEqual((report["kernels"], report["compiled"]), (2, compiled))
        before = self.snapshot()

        production = {
            "HIPFUSE_CACHE_PATH": str(self.cache),
            "HIPFUSE_CACHE_DIR": "own",
            "HIPFUSE_COMPILE": "never",
        }
        self.assertEqual(self.negate(**production), "")
        refusal = self.run_graph(
            negation([6, 7]), {"x": np.zeros((6, 7), np.float32)}, status=1, **production
        )
        self.assertIn("HIPFUSE_COMPILE=never", refusal.stderr)
        self.assertEqual(self.snapshot(), before)

    def test_a_varying_dim_is_named_by_tensor_or_uid(self):
        fixed = self.save_graph(negation((40, 1, 24)), "fixed.json")
        path = self.save_graph(negation((40, 1, 24)) | {"is_override_shape_enabled": True})
        self.assertGreater(self.json_of("cache", "warm", path, "--vary", "x:0")["compiled"], 1)
        self.assertEqual(self.json_of("cache", "warm", path, "--vary", "2:0", "--vary", "x:0")["compiled"], 0)
        twins = self.save_graph(negation(names="xx") | {"is_override_shape_enabled": True}, "twins.json")
        for file, dim, cause in [
            (fixed, "x:0", "is_override_shape_enabled"),
            (twins, "x:0", "several tensors"),
            (path, "x", "TENSOR:AXIS"),
            (path, "x:first", "TENSOR:AXIS"),
            (path, "z:0", '"z"'),
            (path, "9:0", "uid 9"),
            (path, "x:1", "cannot vary"),
            (path, "x:3", "cannot vary"),
        ]:
            with self.subTest(dim):
                refusal = self.hipfuse("cache", "warm", file, "--vary", dim, status=1)
                self.assert_mentions(refusal.stderr, file.name, cause)

    def test_warming_fails_if_the_kernels_are_not_kept(self):
        for name, value in [
            ("HIPFUSE_CACHE", "off"),
            ("HIPFUSE_CACHE", "readonly"),
            ("HIPFUSE_CACHE_MAX_SIZE", "100"),
        ]:
            self.assertIn(name, self.hipfuse("cache", "warm", SCALED_SUMS, status=1, **{name: value}).stderr)

    def test_stats_list_prune_and_clear(self):
        self.assertEqual(self.json_of("cache", "stats")["entries"], 0)
        self.assertEqual(self.json_of("cache", "list"), [])
        self.assertFalse(self.cache.exists())

        self.hipfuse("cache", "warm", self.save_graph(negation()), SCALED_SUMS)
        older, newer = self.cache.iterdir()
        os.utime(older, (86400, 86400))
        sizes = [older.stat().st_size, newer.stat().st_size]
        (self.cache / "notes.txt").write_text("mine")
        stats = self.json_of("cache", "stats")
        self.assertEqual((stats["entries"], stats["bytes"], stats["max_bytes"]), (2, sum(sizes), 2**30))
        listed = self.json_of("cache", "list")
        self.assertEqual([entry["key"] for entry in listed], [older.stem, newer.stem])
        self.assertEqual(listed[0]["last_used"], "1970-01-02T00:00:00Z")

        (self.cache / ("0" * 32 + ".hfc")).touch()
        self.hipfuse("cache", "clear", status=1, HIPFUSE_CACHE="readonly")
        pruned = self.json_of("cache", "prune", HIPFUSE_CACHE_MAX_SIZE=str(sizes[1]))
        self.assertEqual(pruned, {"removed_files": 2, "removed_bytes": sizes[0]})
        self.assertEqual(self.json_of("cache", "clear"), {"removed_files": 1, "removed_bytes": sizes[1]})
        self.assertEqual(os.listdir(self.cache), ["notes.txt"])


if __name__ == "__main__":
    unittest.main()
