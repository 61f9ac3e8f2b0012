import json
import subprocess
import sys
from pathlib import Path

import pytest

import ordomics
from ordomics import InputError
from ordomics.results.folder import read_run, staging_folder
from ordomics.results.records import SpotsRecord

RECORD = SpotsRecord(command="test")


def publish(folder, files, force=False):
    with staging_folder(folder, force=force) as draft:
        for name, text in files.items():
            (draft.files / name).write_text(text)
        draft.publish(RECORD)
    return json.loads((folder / "run.json").read_text())


def content(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_a_published_result_is_complete_and_leaves_nothing_else(tmp_path):
    run = publish(tmp_path / "new" / "out", {"a.tsv": "1"})
    assert (run["complete"], run["files"], run["kind"]) == (True, ["a.tsv"], "spots")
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
    assert content(tmp_path) == {
        "a.tsv": "new",
        "notes.txt": "mine",
        "new-result-1/notes.txt": "new",
    }


def test_force_keeps_other_files_inside_a_folder_of_parts(tmp_path):
    for part in ("old", "new"):
        with staging_folder(tmp_path, force=True) as draft:
            (draft.files / "parts").mkdir()
            (draft.files / "parts" / part).touch()
            draft.publish(RECORD)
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
    assert json.loads((tmp_path / "old" / "run.json").read_text()) == run
    assert not (tmp_path / "new").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with staging_folder(tmp_path, force=False) as draft:
        with pytest.raises(InputError, match="another run"):
            publish(tmp_path, {}, force=True)
        with pytest.raises(InputError, match="did not finish"):
            read_run(tmp_path)
        draft.publish(RECORD)
    assert read_run(tmp_path).complete


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"complete": False}, "did not finish"),
        ({"format": 99}, "Upgrade"),
        ({"kind": "of a later version"}, "upgrade"),
        ({"notes": 7}, r"damaged.*notes"),
    ],
)
def test_an_unfinished_damaged_or_newer_result_is_not_read(tmp_path, change, message):
    (tmp_path / "run.json").write_text(json.dumps(publish(tmp_path, {}) | change))
    with pytest.raises(InputError, match=message):
        read_run(tmp_path)
    publish(tmp_path, {}, force=True)
    assert read_run(tmp_path).complete


@pytest.mark.parametrize("name", ["mine.log", "log.txt", "slurm-17.out", "job.e17", ".command.sh"])
def test_a_pipeline_may_keep_its_log_in_the_folder(tmp_path, name):
    (tmp_path / name).write_text("started")
    (tmp_path / "from_tee.txt").touch()
    publish(tmp_path, {"a.tsv": "1"})
    assert content(tmp_path) == {name: "started", "from_tee.txt": "", "a.tsv": "1"}


def test_output_may_be_redirected_into_the_folder_under_any_name(tmp_path):
    code = (
        "from ordomics.results.folder import staging_folder; print('started', flush=True)\n"
        "from ordomics.results.records import SpotsRecord\n"
        "with staging_folder('.', force=False) as draft: draft.publish(SpotsRecord(command='a'))"
    )
    with (tmp_path / "said.txt").open("w") as file:
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, stdout=file, check=True)
    assert read_run(tmp_path).complete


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
            draft.publish(RECORD)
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


def hold_open(monkeypatch, held):
    """Windows refuses to move, replace or delete a file that a program such as Excel has open."""

    def refusing(operation):
        def refuse(*paths, **options):
            if held in map(Path, paths):
                raise PermissionError(13, "In use", str(paths[0]), None, str(paths[-1]))
            return operation(*paths, **options)

        return refuse

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))


@pytest.mark.parametrize(
    "name", ["biclusters.parquet/part-000000.parquet", "counts.tsv", "matrix.parquet", "run.json"]
)
def test_a_file_that_is_open_loses_neither_result(tmp_path, name, monkeypatch):
    options = {"min_rows": 2, "out": tmp_path, "force": True, "report": False}
    ordomics.mine(VALUES, min_cols=2, **options)
    before = snapshot(tmp_path)
    with monkeypatch.context() as patch:
        hold_open(patch, tmp_path / name)
        with pytest.raises(InputError) as refusal:
            ordomics.mine(VALUES, min_cols=3, **options)
    aside = tmp_path / "new-result-1"
    assert str(tmp_path / name) in str(refusal.value)
    assert str(aside) in str(refusal.value)
    assert snapshot(tmp_path) == before | snapshot(aside)
    assert [len(ordomics.load_result(each)) for each in (tmp_path, aside)] == [3, 1]
    assert len(ordomics.mine(VALUES, min_cols=3, **options)) == 1


@pytest.mark.parametrize("is_made", [False, True])
@pytest.mark.parametrize("n_moves", range(6))
def test_an_interrupt_at_any_move_leaves_the_earlier_result(
    tmp_path, n_moves, is_made, monkeypatch
):
    publish(tmp_path, {"a.tsv": "old", "b.tsv": "old"})
    before, moves, move = snapshot(tmp_path), iter(range(99)), Path.replace

    def interrupted(source, target):
        if next(moves) == n_moves:
            if is_made:
                move(source, target)
            raise KeyboardInterrupt
        return move(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, {"a.tsv": "new", "c.tsv": "new"}, force=True)
    assert snapshot(tmp_path) == before


def test_a_mixture_of_two_results_is_never_called_complete(tmp_path, monkeypatch):
    """A virus scanner or a sync client may take hold of a file as soon as it appears."""
    publish(tmp_path, {"a.tsv": "old", "b.tsv": "old"})
    move = Path.replace

    def scanned(source, target):
        move(source, target)
        if target == tmp_path / "a.tsv":
            hold_open(monkeypatch, target)
            hold_open(monkeypatch, tmp_path / "b.tsv")

    monkeypatch.setattr(Path, "replace", scanned)
    with pytest.raises(InputError, match=r"a\.tsv") as refusal:
        publish(tmp_path, {"a.tsv": "new", "b.tsv": "new"}, force=True)
    with pytest.raises(InputError, match="did not finish"):
        read_run(tmp_path)
    [earlier] = tmp_path.rglob("earlier")
    assert str(earlier) in str(refusal.value)
    assert content(earlier) == {"a.tsv": "old", "b.tsv": "old"}


def test_a_record_that_cannot_be_put_back_is_kept_and_so_is_the_new_result(tmp_path, monkeypatch):
    earlier_run = publish(tmp_path, {"a.tsv": "old"})
    move = Path.replace

    def scanned(source, target):
        move(source, target)
        if target == tmp_path / "run.json":
            hold_open(monkeypatch, target)

    monkeypatch.setattr(Path, "replace", scanned)
    with pytest.raises(InputError, match=r"run\.json") as refusal:
        publish(tmp_path, {"b.tsv": "new"}, force=True)
    assert "unchanged" not in str(refusal.value)
    assert read_run(tmp_path / "new-result-1").files == ["b.tsv"]
    [earlier] = tmp_path.rglob("earlier")
    assert str(earlier) in str(refusal.value)
    assert json.loads((earlier / "run.json").read_text()) == earlier_run
    assert (tmp_path / "a.tsv").read_text() == "old"


def test_an_earlier_file_may_be_deleted_during_the_run(tmp_path):
    publish(tmp_path, {"a.tsv": "old", "b.tsv": "old"})
    with staging_folder(tmp_path, force=True) as draft:
        (tmp_path / "b.tsv").unlink()
        (draft.files / "a.tsv").write_text("new")
        draft.publish(RECORD)
    assert content(tmp_path) == {"a.tsv": "new"}


def test_a_result_that_was_set_aside_does_not_block_the_next_run(tmp_path):
    (tmp_path / "a.tsv").touch()
    with pytest.raises(InputError, match="new-result-1"):
        publish(tmp_path, {"a.tsv": "first"})
    (tmp_path / "a.tsv").unlink()
    publish(tmp_path, {"a.tsv": "second"})
    assert content(tmp_path) == {"a.tsv": "second", "new-result-1/a.tsv": "first"}


STORED = sorted(Path(__file__).parent.glob("stored/*/*/run.json"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_the_record_of_a_stored_run_keeps_every_key(path):
    stored = json.loads(path.read_text())
    assert ordomics.load_result(path.parent).run.items() >= stored.items()
