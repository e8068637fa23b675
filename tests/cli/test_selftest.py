"""hipfuse selftest --report."""

import os
import shutil
import subprocess

from support import COMMAND, CommandTest, main

CHOSEN = ("selftest", "--device", "cpu", "--filter", "odd_rows")


class Report(CommandTest):
    def report_beside(self, script):
        """That of a copy of the command, whose bench_fusion is this shell script, or missing."""
        home = self.folder / "Jo Private"
        (home / "bin").mkdir(parents=True)
        command = shutil.copy(COMMAND, home / "bin")
        if script:
            (home / "bin/bench_fusion").write_text("#!/bin/sh\n" + script)
            (home / "bin/bench_fusion").chmod(0o700)
        result = subprocess.run(
            [command, "selftest", "--device", "cpu", "--filter", "outer_sum", "--report", home / "report"],
            env=os.environ | {"HOME": str(home), "HIPFUSE_CACHE_DIR": str(self.cache)},
            capture_output=True,
        )
        self.assertEqual(result.returncode, 1, result.stderr)
        return (home / "report").read_text()

    def test_has_versions_results_and_shares_of_the_floor(self):
        self.hipfuse(*CHOSEN, "--report", "report.txt")
        text = (self.folder / "report.txt").read_text()
        self.assert_mentions(text, "system:   Linux", "runtime:", "compiler:", "PASSED", "% of floor", "GB/s")
        self.assertRegex(text, r"\nok +bias_on_odd_rows")
        self.assertRegex(text, r"\nbc_odd_rows +1 +\d.* yes\n")
        self.assertNotRegex(text, r"[ (]/\w")
        self.assertNotIn(os.uname().nodename, text.split())

    def test_keeps_a_failed_timing_but_none_of_its_folders(self):
        text = self.report_beside('echo "WRONG in $HOME/secret/k.cpp: see (/srv/secret/log)"; exit 1')
        self.assert_mentions(text, "PASSED: 1 of 1", "WRONG in k.cpp: see (log)", "FAILED: bench_fusion")
        self.assertNotRegex(text, "Jo|Private|secret")

    def test_says_that_the_timer_is_missing(self):
        self.assertIn("FAILED: cannot run bench_fusion: No such file", self.report_beside(None))

    def test_refuses_a_file_that_cannot_be_written_before_it_starts(self):
        result = self.hipfuse(*CHOSEN, "--report", "missing/report.txt", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn("cannot write missing/report.txt", result.stderr)


if __name__ == "__main__":
    main()
