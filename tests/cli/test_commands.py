"""Usage, and hipfuse explain, compile and convert."""

import ctypes
import json
import re
import unittest

import numpy as np
from support import SAMPLES, SCALED_SUMS, CommandTest, graph, negation, pointwise, scaled_sums_arrays, tensor


def chain(inputs):
    """A sum of more tensors than one kernel has arguments for."""
    tensors = [tensor(uid, f"x{uid}", [8]) for uid in range(inputs)]
    tensors += [tensor(inputs + i, f"s{i}", [8], virtual=i < inputs - 1) for i in range(1, inputs)]
    return graph(
        tensors, [pointwise("add", [inputs + i - 1 if i > 1 else 0, i], inputs + i) for i in range(1, inputs)]
    )


def long_sum(length):
    """Too long for one group, so it goes through the workspace."""
    node = {"type": "ReductionAttributes", "mode": "add", "in_tensor_uid": 1, "out_tensor_uid": 2}
    return graph([tensor(1, "x", [length]), tensor(2, "sum", [1])], [node])


def fields_of(value, path=""):
    """Each path through a JSON value, with the type at its end."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields_of(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path + "[]")}
    return {(path, type(value).__name__)}


def launch(folder, inputs):
    """Runs a graph from the files of `hipfuse compile` alone, as docs/cli.md describes."""
    manifest = json.loads((folder / "manifest.json").read_text())
    arrays = {}
    for spec in manifest["tensors"]:
        reach = sum(
            abs(stride) * (dim - 1) for dim, stride in zip(spec["dims"], spec["strides"], strict=True)
        )
        memory = np.zeros(2 * reach + 1, np.float32)[reach:]  # with room for negative strides
        array = np.lib.stride_tricks.as_strided(
            memory, spec["dims"], [4 * stride for stride in spec["strides"]]
        )
        array[...] = np.nan if spec["role"] == "output" else inputs[spec["name"]]
        arrays[spec["uid"]] = array
    workspace = np.full(manifest["workspace_bytes"], 0xFF, np.uint8)

    def value_of(argument):
        match argument["kind"]:
            case "tensor":
                return arrays[argument["uid"]].ctypes.data + argument["pointer_offset"]
            case "workspace":
                return workspace.ctypes.data + argument["pointer_offset"]
            case "runtime_scalar":
                return int.from_bytes(arrays[argument["uid"]].tobytes(), "little")
            case "first_group":
                return 0
        return argument["value"]

    for kernel in manifest["kernels"]:
        packed = ctypes.create_string_buffer(kernel["argument_bytes"])
        for argument in kernel["arguments"]:
            offset, size = argument["offset"], argument["size"]
            packed[offset : offset + size] = value_of(argument).to_bytes(size, "little")
        entry = ctypes.CDLL(str(folder / kernel["binary"]))[kernel["entry"]]
        entry(packed, ctypes.c_int64(0), ctypes.c_int64(kernel["groups"]))
    return {spec["name"]: arrays[spec["uid"]] for spec in manifest["tensors"] if spec["role"] == "output"}


class UsageTest(CommandTest):
    def test_help_and_version(self):
        self.assert_mentions(self.hipfuse("--help").stdout, "run", "explain", "compile", "convert", "cache")
        self.assert_mentions(
            self.hipfuse("run", "--help").stdout, "GRAPH", "--inputs", "--outputs", "--device"
        )
        self.assertRegex(self.hipfuse("--version").stdout, r"^hipfuse \d+\.\d+\.\d+\n$")

    def test_a_mistake_of_usage_exits_2(self):
        for arguments, word in [
            ([], "subcommand"),
            (["cache"], "Usage: hipfuse cache"),
            (["explian", "g.json"], "no subcommand 'explian'"),
            (["cache", "stast"], "no subcommand 'stast'"),
            (["explain"], "GRAPH"),
            (["explain", "g.json", "--json", "--dot"], "--dot"),
            (["run", "g.json", "--inputs", "."], "--outputs"),
            (["compile", "g.json", "--out", "."], "--target"),
        ]:
            with self.subTest(arguments):
                result = self.hipfuse(*arguments, status=2)
                self.assertIn(word, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_a_refusal_exits_1_and_names_the_cause(self):
        (self.folder / "cut.json").write_text('{"tensors": [')
        np.save(self.folder / "x.npy", np.zeros((2, 3), np.float32))
        path = self.save_graph(negation())
        for arguments, word in [
            (["explain", "missing.json"], "missing.json"),
            (["explain", "cut.json"], "cut.json"),
            (["explain", path, "--target", "gfx9999"], "gfx9999"),
            (["compile", path, "--target", "z80", "--out", "out"], "z80"),
            (["run", path, "--inputs", ".", "--outputs", "out", "--device", "abacus"], "abacus"),
            (["convert", path, "out/graph.yaml"], ".json or .bin"),
        ]:
            with self.subTest(arguments):
                self.assertIn(word, self.hipfuse(*arguments, status=1).stderr)
                self.assertFalse((self.folder / "out").exists())

    def test_a_graph_with_pythons_infinity_gets_the_fix(self):
        for value in (np.inf, -np.inf, np.nan):
            content = negation()
            content["tensors"][0]["value"] = value
            self.assertIn('"-inf"', self.hipfuse("explain", self.save_graph(content), status=1).stderr)

    def test_a_refusal_cannot_steer_the_terminal(self):
        content = negation()
        content["tensors"][0]["data_type"] = "\x1b[2J"
        self.assertIn(r"\x1b[2J", self.hipfuse("explain", self.save_graph(content), status=1).stderr)


class ExplainTest(CommandTest):
    def test_it_needs_no_vendor_library_or_compiler(self):
        for target in ("gfx942", "sm_90", "cpu"):
            report = self.json_of("explain", SCALED_SUMS, "--target", target, ROCM_PATH="/missing", PATH="")
            self.assertEqual(report["target"], target)
            (kernel,) = report["kernels"]
            self.assertEqual([node["name"] for node in kernel["nodes"]], ["scale_x", "shift", "sum_rows"])
            self.assertEqual(
                [(axis["extent"], axis["reduced"]) for axis in kernel["axes"]], [(5, False), (37, True)]
            )
            self.assertEqual((kernel["bytes_read"], kernel["bytes_written"]), (740, 760))

    def test_the_text_shows_nodes_axes_schedule_and_bytes(self):
        text = self.hipfuse("explain", SCALED_SUMS).stdout
        self.assert_mentions(
            text, "3 nodes in 1 kernel", "shift (add)", "5 x 37 (reduced)", "schedule", "740 B read"
        )

    def test_the_walkthrough_shows_the_real_forms(self):
        root = SAMPLES.parents[2]
        printed = self.hipfuse(
            "explain", root / "examples/centred_rows.json", "--target=sm_90", "--ir"
        ).stdout
        page = (root / "docs/walkthrough.md").read_text(encoding="utf-8")
        forms = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
        self.assertEqual(len(forms), 7)
        for form in forms:
            for lines in form.split("...\n"):
                self.assertIn(lines, printed)

    def test_a_cut_has_a_reason(self):
        path = self.save_graph(chain(1000))
        first, second, *_ = self.json_of("explain", path, "--target", "gfx942")["kernels"]
        self.assertIsNone(first["cut"])
        self.assertIn(second["cut"], self.hipfuse("explain", path, "--target", "gfx942").stdout)

    def test_partial_results_show_their_own_type(self):
        content = long_sum(1 << 22)
        content["tensors"][1]["data_type"] = "half"
        last = self.json_of("explain", self.save_graph(content), "--target", "gfx942")["kernels"][-1]
        types = {operand["in_workspace"]: operand["data_type"] for operand in last["operands"]}
        self.assertEqual(types, {True: "float", False: "half"})

    def test_the_drawing_has_the_graphs_edges(self):
        drawing = self.hipfuse("explain", SCALED_SUMS, "--dot").stdout
        names = dict(re.findall(r'(\w+) \[.*label="(\w+)', drawing))
        edges = sorted(f"{names[a]} {names[b]}" for a, b in re.findall(r"(\w+) -> (\w+)", drawing))
        self.assertEqual(
            edges,
            ["add reduce_add", "add y", "mul add", "reduce_add sums", "scale mul", "three add", "x mul"],
        )

    def test_names_are_escaped_and_never_reach_the_source(self):
        name = 'odd"\\\n\x1b&*/'
        content = negation(names=(name, "y")) | {"name": name}
        content["nodes"][0]["name"] = name
        path = self.save_graph(content)
        self.assertEqual(self.json_of("explain", path)["kernels"][0]["nodes"][0]["name"], name)
        self.assertEqual(self.hipfuse("explain", path).stdout.count(r'odd"\\x0a\x1b&*/'), 3)
        self.assertEqual(self.hipfuse("explain", path, "--dot").stdout.count(r"odd\"\\\\x0a\\x1b&amp;*/"), 3)
        plain = self.save_graph(negation(), "plain.json")
        self.assertEqual(*(self.hipfuse("explain", file, "--source").stdout for file in (path, plain)))


class CompileTest(CommandTest):
    def compile(self, path):
        self.hipfuse("compile", path, "--target", "cpu", "--out", self.outputs)
        return json.loads((self.outputs / "manifest.json").read_text())

    def test_another_program_launches_the_kernels(self):
        (kernel,) = self.compile(SCALED_SUMS)["kernels"]
        self.assertIn(
            (self.outputs / kernel["source"]).read_text(),
            self.hipfuse("explain", SCALED_SUMS, "--source").stdout,
        )
        inputs, outputs = scaled_sums_arrays()
        np.testing.assert_equal(launch(self.outputs, inputs), outputs)

    def test_only_an_earlier_manifests_files_are_removed(self):
        earlier = self.compile(self.save_graph(long_sum(1 << 22)))
        self.assertEqual(len(earlier["kernels"]), 2)
        foreign = ["kernel2.cpp", "kernel3.cpp", "notes.txt", "../outside.txt"]
        for name in foreign:
            (self.outputs / name).write_text("mine")
        earlier["kernels"] += [{"source": "notes.txt", "binary": "../outside.txt"}, 7]
        for manifest in [earlier, {"kernels": [{"source": "kernel3.cpp"}] * 4}, []]:
            (self.outputs / "manifest.json").write_text(json.dumps(manifest))
            self.compile(SCALED_SUMS)
            names = {file.name for file in self.outputs.iterdir()}
            self.assertEqual(names, {"manifest.json", "kernel0.cpp", "kernel0.so", *foreign[:3]})
            self.assertTrue((self.outputs / foreign[3]).exists())

    def test_another_program_supplies_the_workspace(self):
        x = np.random.default_rng(2).integers(0, 3, 1 << 22)
        self.assertGreater(self.compile(self.save_graph(long_sum(x.size)))["workspace_bytes"], 0)
        self.assertEqual(launch(self.outputs, {"x": x})["sum"], [x.sum()])

    def test_version_1_of_each_format_keeps_its_fields(self):
        for name, current in [
            ("manifest", self.compile(SCALED_SUMS)),
            ("explanation", self.json_of("explain", SCALED_SUMS)),
        ]:
            sample = json.loads((SAMPLES / f"{name}_v1.json").read_text())
            self.assertEqual(current["version"], sample["version"])
            self.assertEqual(fields_of(sample) - fields_of(current), set())


class ConvertTest(CommandTest):
    def test_both_forms_hold_the_same_graph(self):
        for source, result in [
            (SCALED_SUMS, "a.json"),
            ("a.json", "b.bin"),
            ("b.bin", "c.json"),
            ("b.bin", "b.bin"),
        ]:
            self.hipfuse("convert", source, result)
        self.assertEqual((self.folder / "a.json").read_text(), (self.folder / "c.json").read_text())
        self.assertNotIn(b'"tensors"', (self.folder / "b.bin").read_bytes())
        inputs, outputs = scaled_sums_arrays()
        self.run_graph(self.folder / "b.bin", inputs)
        self.assert_outputs(outputs)


if __name__ == "__main__":
    unittest.main()
