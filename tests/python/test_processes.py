"""hipfuse inside a long-lived process that has threads, forks, is interrupted and exits."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap

import hipfuse as hf
import numpy as np
import pytest

PRELUDE = """
import gc, os, signal, sys, threading, time, warnings
import hipfuse as hf
import numpy as np

warnings.simplefilter("ignore", DeprecationWarning)  # of fork in a process with threads


def await_compiler():
    while not os.path.exists("started"):
        time.sleep(0.005)


def in_child(check, seconds=20):
    "The exit code of a forked child that runs the check. -14 means that it hung."
    if (child := os.fork()) == 0:
        signal.alarm(seconds)
        os._exit(0 if check() else 1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program in a process group of its own, with an empty cache, and checks how it ends.

    Its compiler is the real one, but while the file `slow` exists it first makes `started` and waits 1 s.
    """
    compiler = tmp_path / "compiler"
    real = shutil.which(os.environ.get("HIPFUSE_CXX") or "c++")
    compiler.write_text(
        f'#!/bin/sh\nif [ -e "{tmp_path}/slow" ]; then : > "{tmp_path}/started"; sleep 1; fi\n'
        f'exec "{real}" "$@"\n'
    )
    compiler.chmod(0o755)
    (tmp_path / "tmp").mkdir()
    folders = {"HIPFUSE_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "tmp")}

    def run(program, exit_code=0):
        with open(tmp_path / "log", "w") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
                env={**os.environ, **folders, "HIPFUSE_CXX": str(compiler)},
                cwd=tmp_path,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            process.wait(120)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == exit_code, (tmp_path / "log").read_text()[-2000:]

    return run


def test_exit_while_a_daemon_thread_is_in_a_call(run):
    program = """
        f, x = hf.fuse(lambda x: x * 2 + 1), np.ones(100_000, "f")
        f(x)

        def serve():
            while True:
                f(x)

        threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.1)
    """
    for _ in range(3):
        run(program)


def test_exit_during_a_compile_leaves_no_temporary_files(run, tmp_path):
    run("""
        x = np.ones(8, "f")
        hf.fuse(lambda x: -x)(x)
        open("slow", "w").close()
        threading.Thread(target=hf.fuse(lambda x: x * 2 + 1), args=(x,), daemon=True).start()
        await_compiler()
    """)
    assert os.listdir(tmp_path / "tmp") == []


def test_fork_while_another_thread_opens_the_device(run):
    run("""
        f, x = hf.fuse(lambda x: x * 2 + 1), np.ones(8, "f")
        open("slow", "w").close()
        threading.Thread(target=f, args=(x,)).start()
        await_compiler()
        os.remove("slow")
        code = in_child(lambda: (f(x) == 3).all(), 10)
        assert code == 0, code
    """)


def test_fork_while_another_threads_first_call_imports_a_module(run):
    run("""
        f, x = hf.fuse(lambda x: x * 2 + 1), np.ones(8, "f")
        thread, importing = threading.Thread(target=f, args=(x,)), threading.Event()

        def read_slowly(event, arguments):  # as from network storage
            if event == "exec" and threading.current_thread() is thread and not importing.is_set():
                importing.set()
                time.sleep(1)

        sys.addaudithook(read_slowly)
        thread.start()
        while thread.is_alive() and not importing.wait(0.01):
            pass
        code = in_child(lambda: (f(x) == 3).all(), 10)
        assert code == 0, code
    """)


def test_fork_while_threads_call_a_function_whose_shapes_change(run):
    run("""
        f, x = hf.fuse(lambda *parts: sum(parts[1:], parts[0])), np.ones((100, 1, 1, 1), "f")
        for rows in (2, 3, 4, 5, 100):
            f(*[x[:rows]] * 32)
        done = threading.Event()

        def serve(parts):
            while not done.is_set():
                f(*parts)

        for _ in range(4):
            threading.Thread(target=serve, args=([x[:3]] * 32,)).start()
        code, end = 0, time.monotonic() + 3
        while code == 0 and time.monotonic() < end:
            code = in_child(lambda: (f(*[x[:7]] * 32) == 32).all(), 10)
        done.set()
        assert code == 0, code
    """)


def test_ctrl_c_during_a_compile_is_a_keyboard_interrupt(run):
    run("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        f, x = hf.fuse(lambda x: x * 2 + 1), np.ones(8, "f")
        hf.fuse(lambda x: -x)(x)
        open("slow", "w").close()
        # A terminal signals the whole process group.
        threading.Thread(target=lambda: (await_compiler(), os.killpg(0, signal.SIGINT))).start()
        try:
            f(x)
            time.sleep(5)
        except KeyboardInterrupt:
            os.remove("slow")
        assert not os.path.exists("slow") and (f(x) == 3).all()
    """)


def test_a_passing_fault_in_the_first_call_does_not_last(run):
    run("""
        import resource

        f, x = hf.fuse(lambda x: x * 2 + 1), np.ones(8, "f")
        f.graph(x)
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))  # out of descriptors for a moment
        try:
            f(x)
        except (RuntimeError, OSError):
            pass
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert (f(x) == 3).all()
    """)


def test_static_values_are_freed_with_their_function(run):
    run("""
        import tracemalloc

        f, x = hf.fuse(lambda x, label: x + 1), np.ones(8, "f")
        f(x, "")
        tracemalloc.start()
        for request in range(300):
            f(x, f"request {request:04000}")
        del f
        gc.collect()
        kept = tracemalloc.get_traced_memory()[0]
        assert kept < 2**18, f"{kept} bytes are still held"
    """)


@pytest.mark.parametrize("function", [lambda a, b: a // b, lambda a, b: a % b], ids=["quotient", "remainder"])
def test_an_integer_divisor_of_zero_gives_what_numpy_gives(function):
    a, b = np.array([-7, 7, 0, -7], np.int32), np.array([0, 0, 0, 2], np.int32)
    with np.errstate(divide="ignore"):
        np.testing.assert_array_equal(hf.fuse(function)(a, b), function(a, b))
