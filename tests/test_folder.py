import json
import subprocess
import sys

import pytest

import ordomics
from ordomics import InputError
from ordomics.results.folder import read_run, staging_folder


def publish(folder, files, force=False):
    with staging_folder(folder, force=force) as draft:
        for name, text in files.items():
            (draft.files / name).write_text(text)
        return draft.publish({"command": "test"})


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


def test_a_published_result_is_complete_and_leaves_nothing_else(tmp_path):
    run = publish(tmp_path / "new" / "out", {"a.tsv": "1"})
    assert run == read_run(tmp_path / "new" / "out")
    assert run["complete"] is True
    assert content(tmp_path / "new" / "out") == {"a.tsv": "1"}


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["thesis.txt", "run.json", "report.html"])
def test_a_folder_of_other_files_is_refused(tmp_path, name, force):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="holds other files"):
        publish(tmp_path, {"report.html": "new"}, force)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        publish(tmp_path / "out", {}, force=True)


def test_force_replaces_the_earlier_result_and_nothing_else(tmp_path):
    publish(tmp_path, {"a.tsv": "old", "b.tsv": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="force=True"):
        publish(tmp_path, {"a.tsv": "new"})
    with pytest.raises(InputError, match="would be overwritten"):
        publish(tmp_path, {"notes.txt": "new"}, force=True)
    publish(tmp_path, {"a.tsv": "new"}, force=True)
    assert content(tmp_path) == {"a.tsv": "new", "notes.txt": "mine"}


def test_force_keeps_other_files_inside_a_folder_of_parts(tmp_path):
    for part in ("old", "new"):
        with staging_folder(tmp_path, force=True) as draft:
            (draft.files / "parts").mkdir()
            (draft.files / "parts" / part).touch()
            draft.publish({"command": "test"})
        (tmp_path / "parts" / "mine").touch()
    assert sorted(path.name for path in (tmp_path / "parts").iterdir()) == ["mine", "new"]


def test_a_listed_file_outside_the_folder_is_not_touched(tmp_path):
    run = publish(tmp_path / "out", {})
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out" / "run.json").write_text(json.dumps(run | {"files": ["../precious"]}))
    publish(tmp_path / "out", {}, force=True)
    assert (tmp_path / "precious").read_text() == "mine"


def interrupt(folder):
    with staging_folder(folder, force=True) as draft:
        (draft.files / "a.tsv").write_text("half")
        raise KeyboardInterrupt


def test_a_failed_run_changes_nothing(tmp_path):
    run = publish(tmp_path / "old", {"a.tsv": "old"})
    for name in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            interrupt(tmp_path / name)
    assert content(tmp_path / "old") == {"a.tsv": "old"}
    assert read_run(tmp_path / "old") == run
    assert not (tmp_path / "new").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with staging_folder(tmp_path, force=False) as draft:
        with pytest.raises(InputError, match="another run"):
            publish(tmp_path, {}, force=True)
        with pytest.raises(InputError, match="did not finish"):
            read_run(tmp_path)
        assert draft.publish({"command": "test"})["complete"]


@pytest.mark.parametrize(
    ("change", "message"), [({"complete": False}, "did not finish"), ({"format": 99}, "Upgrade")]
)
def test_an_unfinished_or_newer_result_is_not_read(tmp_path, change, message):
    (tmp_path / "run.json").write_text(json.dumps(publish(tmp_path, {}) | change))
    with pytest.raises(InputError, match=message):
        read_run(tmp_path)


@pytest.mark.parametrize("name", ["mine.log", "log.txt", "slurm-17.out", "job.e17", ".command.sh"])
def test_a_pipeline_may_keep_its_log_in_the_folder(tmp_path, name):
    (tmp_path / name).write_text("started")
    (tmp_path / "from_tee.txt").touch()
    publish(tmp_path, {"a.tsv": "1"})
    assert content(tmp_path) == {name: "started", "from_tee.txt": "", "a.tsv": "1"}


def test_output_may_be_redirected_into_the_folder_under_any_name(tmp_path):
    code = (
        "from ordomics.results.folder import staging_folder; print('started', flush=True)\n"
        "with staging_folder('.', force=False) as draft: draft.publish({'command': 'test'})"
    )
    with (tmp_path / "said.txt").open("w") as file:
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, stdout=file, check=True)
    assert read_run(tmp_path)["complete"]


VALUES = [[1.5, 2, 3], [4, 6.5, 9], [2, 1, 3.5]]
SIZE = {"min_rows": 2, "min_cols": 2}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_force_refuses_an_input_of_the_run_before_it_works(tmp_path, link, monkeypatch):
    out = ordomics.mine(VALUES, **SIZE, out=tmp_path / "out", report=False).folder
    path, before = out / ".." / "out" / "matrix.parquet", snapshot(out)
    if link:
        getattr(tmp_path / "link.parquet", link)(path)
        path = tmp_path / "link.parquet"
    monkeypatch.delattr("ordomics.biclusters.exact.miner.Miner.__init__")
    with pytest.raises(InputError, match="is an input of this run"):
        ordomics.mine(path, **SIZE, top_variable=2, out=out, force=True)
    assert snapshot(out) == before


def test_an_input_stays_though_the_run_goes_on_without_it(tmp_path):
    publish(tmp_path, {"photo.png": "old"})
    with staging_folder(tmp_path, force=True) as draft:
        with pytest.raises(InputError, match="is an input"):
            draft.check_input(tmp_path / "photo.png")
        with pytest.raises(InputError, match="is an input"):
            draft.publish({"command": "test"})
    assert content(tmp_path) == {"photo.png": "old"}


@pytest.mark.parametrize("name", ["m.tsv", "samples.tsv", "map.tsv"])
def test_inspect_saves_over_no_file_that_it_read(tmp_path, name, monkeypatch):
    (tmp_path / "m.tsv").write_text("gene\ta\tb\np1\t1.5\t2\np2\t3\t4.5\n")
    (tmp_path / "samples.tsv").write_text("sample\tgroup\na\tx\nb\ty\n")
    (tmp_path / "map.tsv").write_text("probe\tsymbol\np1\tA\np2\tB\n")
    before = snapshot(tmp_path)
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        inspection = ordomics.inspect(
            "m.tsv", samples="samples.tsv", average_by="group", id_map="map.tsv"
        )
    with pytest.raises(InputError, match="was read"):
        inspection.save(tmp_path / name, force=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["biclusters.tsv", "matrix.parquet", "biclusters.parquet/*"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_resume_does_not_call_a_damaged_result_complete(tmp_path, name, is_missing):
    options = SIZE | {"out": tmp_path, "resume": True, "report": False}
    ordomics.mine(VALUES, **options)
    path = next(tmp_path.glob(name))
    whole = path.read_bytes()
    path.unlink() if is_missing else path.write_bytes(whole[:20] + bytes(9) + whole[29:])
    with pytest.raises(InputError, match=f"damaged: .*{path.name}.*force=True"):
        ordomics.mine(VALUES, **options)
    ordomics.mine(VALUES, **options, force=True)
    assert path.read_bytes() == whole
