"""What differs between the machines that ordomics is installed on."""

import os
import subprocess
import sys

from numba.core.caching import CacheImpl

from ordomics.opsm.kernels.jit import kernel


def run_program(*arguments, **environment):
    command = [sys.executable, "-m", "ordomics", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda number: number + 1)(2) == 3


def test_names_outside_the_code_page_are_printed_as_escapes(tmp_path):
    table = tmp_path / "table.tsv"
    table.write_text("gene\t甲\t乙\ng1\t1.5\t2.5\ng2\t2.5\t0.5\n", encoding="utf-8")
    assert rb"\u7532" in run_program("inspect", table, PYTHONIOENCODING="cp1252").stdout


def test_the_shell_completes_options():
    done = run_program(
        _ORDOMICS_COMPLETE="complete_bash", COMP_WORDS="ordomics mine --min-r", COMP_CWORD="2"
    )
    assert done.stdout.split() == [b"--min-rows"]
