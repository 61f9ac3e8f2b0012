import json

import pytest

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
