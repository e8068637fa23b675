#!/usr/bin/env python3
"""Shows how the kernels of a fixed set of graphs differ between two builds or two commits.

It compares each kernel's source, prelude, arguments, launch and schedule, and the workspace. Nothing is
compiled for a device, and no GPU is needed. Exits 1 if anything but a prelude differs.
"""

import argparse
import difflib
import hashlib
import json
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ["gfx1100", "gfx942", "sm_90", "cpu"]
FIELDS = {
    "launch": ["groups", "lanes", "cluster", "shared_bytes"],
    "schedule": ["kind", "axes", "schedule", "index_bits"],
    "arguments": ["operands", "arguments"],
}
# The CPU target follows what the compiler says of the machine, so this compiler names a fixed one.
FIXED_COMPILER = '#!/usr/bin/env bash\nexec c++ "${@/-march=native/-march=x86-64-v4}"\n'

Aspects = dict[str, str]  # the text of each thing that is compared


@dataclass(frozen=True)
class Case:
    name: str
    graph: str  # as JSON
    target: str
    varying: str  # like "3:0"; empty for fixed shapes


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def built(side: str, work: Path) -> Path:
    """The build folder that `side` is, or else a build of the commit that it names."""
    if Path(side, "bin", "hipfuse").exists():
        return Path(side).resolve()
    found = subprocess.run(
        ["git", "rev-parse", "--verify", "--quiet", f"{side}^{{commit}}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    if found.returncode != 0:
        sys.exit(f"{side} is neither a commit nor a folder with bin/hipfuse")
    source = work / found.stdout.strip()
    if not source.exists():
        tree = subprocess.check_output(["git", "archive", source.name], cwd=ROOT)
        source.mkdir(parents=True)
        subprocess.run(["tar", "-xC", source], input=tree, check=True)
    targets = ["hipfuse_cli", *(["save_graphs"] if (source / "tests/kernel_diff").exists() else [])]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    for step in (["-S", ".", "-B", "build"], ["--build", "build", "-j", jobs, "--target", *targets]):
        subprocess.run(["cmake", *step], cwd=source, stdout=sys.stderr, check=True)
    return source / "build"


def saved_graphs(builds: list[Path], folder: Path) -> Path:
    """The old build's graphs are preferred, since both builds can read them."""
    for build in builds:
        if (build / "bin/save_graphs").exists():
            subprocess.run([build / "bin/save_graphs", folder], check=True)
            return folder
    sys.exit("Neither build has bin/save_graphs: build that target, or give --graphs.")


def leading_dim(graph: dict[str, Any]) -> str:
    """The first axis longer than 1 of the largest tensor in memory."""
    stored = [tensor for tensor in graph["tensors"] if not tensor.get("virtual")]
    largest = max(stored, key=lambda tensor: math.prod(tensor["dims"]))
    return next((f"{largest['uid']}:{axis}" for axis, dim in enumerate(largest["dims"]) if dim > 1), "")


def list_cases(folder: Path, options: argparse.Namespace) -> list[Case]:
    cases = []
    for number, path in enumerate(sorted(folder.glob("*.json"))):
        graph = json.loads(path.read_text(encoding="utf-8"))
        varying = leading_dim(graph)
        targets = options.target or TARGETS
        for target in [targets[number % len(targets)]] if options.quick else targets:
            cases.append(Case(f"{path.stem} {target}", json.dumps(graph), target, ""))
            if varying and not options.fixed_shapes:
                opened = json.dumps({**graph, "is_override_shape_enabled": True})
                cases.append(Case(f"{path.stem} {target} varying", opened, target, varying))
    return [case for case in cases if re.search(options.filter, case.name)]


def source_aspects(text: str) -> Aspects:
    aspects = {"source": "", "prelude": ""}
    parts = re.split(r"^// ---- (\w+) \d+ ----\n", text, flags=re.MULTILINE)
    for title, source in zip(parts[1::2], parts[2::2], strict=True):
        start = source.rindex("\nHF_KERNEL(")
        name = "source" if title == "kernel" else "variants"
        aspects[name] = aspects.get(name, "") + source[start:].rstrip() + "\n"
        if title == "kernel":
            aspects["prelude"] += digest(source[:start].encode()) + "\n"
    return aspects


def report_aspects(report: dict[str, Any]) -> Aspects:
    kernels = report["kernels"]
    aspects = {"kernels": f"{len(kernels)}\n", "workspace": f"{report['workspace_bytes']}\n"}
    for name, fields in FIELDS.items():
        for field in fields:
            if all(field in kernel for kernel in kernels):
                aspects[f"{name}/{field}"] = "".join(json.dumps(kernel[field]) + "\n" for kernel in kernels)
    return aspects


class Build:
    """Asks a build's `hipfuse explain`, and remembers the answers for as long as the program is the same."""

    def __init__(self, folder: Path, work: Path, scratch: Path) -> None:
        self.program = folder / "bin/hipfuse"
        self.answers = work / "answers" / digest(self.program.read_bytes() + Path(__file__).read_bytes())
        self.answers.mkdir(parents=True, exist_ok=True)
        self.graph = scratch / "graph.json"
        self.environment = dict(os.environ)
        if platform.machine() == "x86_64":
            compiler = scratch / "c++"
            compiler.write_text(FIXED_COMPILER)
            compiler.chmod(0o755)
            self.environment["HIPFUSE_CXX"] = str(compiler)
        self.shows_variants = "--vary" in self.explain("--help").stdout

    def explain(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, "explain", self.graph.name, *arguments],
            cwd=self.graph.parent,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )

    def ask(self, case: Case) -> Aspects:
        self.graph.write_text(case.graph, encoding="utf-8")
        report = self.explain("--target", case.target, "--json")
        if report.returncode != 0:
            return {"outcome": f"exit {report.returncode}: {report.stderr}"}
        vary = ["--vary", case.varying] if case.varying and self.shows_variants else []
        source = self.explain("--target", case.target, "--source", *vary)
        aspects = {"outcome": "compiled\n"} | report_aspects(json.loads(report.stdout))
        if vary and source.returncode != 0:
            aspects["variants"] = f"exit {source.returncode}: {source.stderr}"
            source = self.explain("--target", case.target, "--source")
        return aspects | source_aspects(source.stdout)

    def aspects(self, case: Case) -> Aspects:
        path = self.answers / digest(repr(case).encode())
        if not path.exists():
            unfinished = path.with_suffix(f".{os.getpid()}")
            unfinished.write_text(json.dumps(self.ask(case)))
            unfinished.replace(path)
        aspects: Aspects = json.loads(path.read_text())
        return aspects


def compare(cases: list[Case], old: Build, new: Build, shows_lines: bool) -> bool:
    """Prints what differs. Returns whether anything but a prelude does."""
    changes: Counter[str] = Counter()
    unmatched: set[str] = set()
    refused = 0
    for case in cases:
        before, after = old.aspects(case), new.aspects(case)
        if "source" in before and "source" in after:
            unmatched |= before.keys() ^ after.keys()
        else:
            refused += 1
        changed = [name for name in before if name in after and before[name] != after[name]]
        changes.update(changed)
        changed = [name for name in changed if name != "prelude"]
        if changed:
            print(f"{case.name}: {', '.join(changed)}", flush=True)
        for name in changed if shows_lines else []:
            lines = before[name].splitlines(keepends=True), after[name].splitlines(keepends=True)
            sys.stdout.writelines(difflib.unified_diff(*lines, f"old {name}", f"new {name}"))
    summary = ", ".join(f"{name} in {count}" for name, count in sorted(changes.items()))
    print(f"{len(cases)} cases, {refused} refused. Differences: {summary or 'none'}.")
    if unmatched:
        print(f"Not compared, as one build does not show them: {', '.join(sorted(unmatched))}.")
    return bool(changes.keys() - {"prelude"})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a build folder, or a commit to build")
    parser.add_argument("new", nargs="?", default=str(ROOT / "build"), help="likewise; by default, build")
    parser.add_argument("--graphs", type=Path, help="a folder of JSON graphs, in place of the fixed set")
    parser.add_argument("--filter", default="", help="a pattern for cases, like 'workload_nm.* sm_90'")
    parser.add_argument("--target", action="append", help=f"may be repeated; by default, {' '.join(TARGETS)}")
    parser.add_argument("--quick", action="store_true", help="one target for each graph, in turn")
    parser.add_argument("--fixed-shapes", action="store_true", help="leave out run-time shapes")
    parser.add_argument("--lines", action="store_true", help="print the lines that differ")
    parser.add_argument("--work", type=Path, default=ROOT / "build/kernel-diff", help="keeps builds, answers")
    options = parser.parse_args()

    work = options.work.resolve()
    folders = [built(side, work) for side in (options.old, options.new)]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cases = list_cases(options.graphs or saved_graphs(folders, scratch / "graphs"), options)
        if not cases:
            sys.exit("There is no case to compare.")
        old, new = (Build(folder, work, scratch) for folder in folders)
        return int(compare(cases, old, new, options.lines))


if __name__ == "__main__":
    sys.exit(main())
