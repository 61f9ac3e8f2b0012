import copy
import json
import pickle
import re
from dataclasses import replace

import ordomics
from tests.conftest import ROOT
from tests.notes import notes_of

SIZE = {"min_rows": 2, "min_cols": 2, "report": False}
TABLE = "Title\ngene,a,b,c\nx,1.5,2,3\nx,4,6.5,9\n"


def test_run_json_has_the_code_of_each_note(tmp_path):
    (tmp_path / "m.csv").write_text(TABLE)
    copied = ordomics.mine(tmp_path / "m.csv", **SIZE).save(tmp_path / "out", report=False)
    run = json.loads((copied / "run.json").read_text())
    notes = dict(zip(run["note_codes"], run["notes"], strict=True))
    assert "'Title'" in notes["lines_skipped"]
    assert "'x'" in notes["repeated_names"]
    result = ordomics.load_result(copied)
    assert notes_of(result.record) == notes
    assert {type(note) for note in result.run["notes"]} == {str}


def test_a_copy_of_a_matrix_keeps_the_codes(tmp_path):
    (tmp_path / "m.csv").write_text(TABLE)
    matrix = ordomics.read_matrix(tmp_path / "m.csv")
    for other in (copy.deepcopy(matrix), pickle.loads(pickle.dumps(matrix))):
        assert notes_of(other) == notes_of(matrix) != {}


def test_a_users_own_note_has_an_empty_code():
    matrix = replace(ordomics.read_matrix([[1.5, 2, 3], [4, 6.5, 9]]), notes=("Mine.",))
    assert notes_of(ordomics.mine(matrix, **SIZE))[""] == "Mine."


def test_an_old_folder_has_notes_and_no_codes():
    run = ordomics.load_result(ROOT / "tests" / "stored" / "format1" / "cluster").run
    assert (len(run["notes"]), run["note_codes"]) == (1, [])


def test_the_codes_in_the_manual_exist():
    section = (ROOT / "docs" / "results.md").read_text("utf-8").split("## Notes")[1]
    codes = re.findall(
        r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section.split("\n## ")[0], re.M))
    )
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    assert codes
    assert set(codes) <= set(re.findall(r'Note\(\s*"(\w+)"', source))
