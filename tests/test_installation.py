"""What differs between the machines that ordomics is installed on."""

import importlib
import os
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest
from numba.core.caching import CacheImpl

from ordomics.engine.kernels import jit
from ordomics.engine.kernels.jit import kernel
from ordomics.progress import Progress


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


STEP = 1


def stepped(number):
    return number + STEP


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(stepped)(2) == 3
    (file,) = tmp_path.rglob("*.nbc")
    return file


def is_cached():
    compiled = kernel(stepped)
    assert compiled(2) == 2 + STEP
    return bool(compiled.stats.cache_hits)


def test_a_write_that_fails_after_an_upgrade_never_brings_back_the_old_code(cache, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(globals(), "STEP", 10)
    monkeypatch.setattr(jit, "SOURCE_DIGEST", "upgraded")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full_disk)
        assert not is_cached()
    assert [is_cached(), is_cached()] == [False, True]


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-99] + bytes(99)])
def test_a_damaged_cache_is_a_miss_and_is_mended(cache, damage):
    assert is_cached()
    cache.write_bytes(damage(cache.read_bytes()))
    assert [is_cached(), is_cached()] == [False, True]


@pytest.mark.parametrize("arguments", [["--help"], ["inspect"], ["cluster", "-o", "out"]])
@pytest.mark.many_cases
def test_a_closed_pipe_is_no_error(tmp_path, arguments):
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 6)))
    values.add_prefix("c").add_prefix("g", axis=0).to_csv(tmp_path / "m.tsv", sep="\t")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ordomics", *arguments, "m.tsv"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert (tmp_path / "out" / "run.json").exists() == ("out" in arguments)


def test_a_second_process_compiles_the_kernels_of_a_later_stage(tmp_path, monkeypatch):
    (tmp_path / "later.py").write_text(
        "import pathlib\ndef mark(): pathlib.Path(__file__).with_suffix('.ran').touch()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for has_to_compile in (True, False):
        with jit.Compilation(Progress(), importlib.import_module("later").mark) as compilation:
            assert kernel(stepped)(2) == 3
        assert compilation.seconds > 0
        assert (tmp_path / "later.ran").exists() == has_to_compile
        (tmp_path / "later.ran").unlink(missing_ok=True)
