"""What a column of the samples is taken for."""

import re

import numpy as np
import pandas as pd
import pytest

import ordomics
from ordomics import InputError, OptionError
from ordomics.io.classes import tidied
from ordomics.study.columns import Column, read_columns
from ordomics.study.numbers import quantities
from tests.notes import notes_of
from tests.studies import study_of

NAN = np.nan


@pytest.mark.parametrize(
    ("heading", "texts", "levels"),
    [
        ("age", ["31", "4,5", "refused", "", "60", "7"], [()]),
        ("age", ["31", "45", "60", *["[Not Available]"] * 9], [()]),
        ("dose", ["0.1", "1", "10"] * 2, [()]),
        ("dose", ["10 mg", "0.5 mg", "2 mg"] * 2, [(), ("0.5 mg", "2 mg", "10 mg")]),
        ("site", ["4N", "4T", "5M"] * 2, [("4N", "4T", "5M")]),
        ("grade", ["3", "1", "2"] * 2, [(), ("1", "2", "3")]),
        ("Batch no.", ["3", "1", "2"] * 2, [("1", "2", "3")]),
        ("relapse", ["0", "1", "na"] * 2, [("0", "1")]),
        ("relapse", ["0.0", "1", "1.0"] * 2, [("0", "1")]),
        ("PatientID", list("123456"), []),
        ("lactic acid", list("123456"), [()]),
        ("title", list("abcdee"), []),
        ("empty", [""] * 6, []),
    ],
)
def test_annotations_are_read_as_what_they_are(heading, texts, levels):
    assert [each.levels for each in Column(heading, texts).traits] == levels


@pytest.mark.parametrize(
    ("cells", "others", "numbers"),
    [
        (["1.079", "847", "1.327"], ["84,5", "69", "7"], [1079, 847, 1327]),
        (["1.079", "847", "1.327"], ["84.5", "69", "7"], [1.079, 847, 1.327]),
        (["1,079", "847", "1,327"], ["84.5", "69", "7"], [1079, 847, 1327]),
        (["1,079", "847", "12,345,678"], ["a", "b", "c"], [1079, 847, 12345678]),
        (["1,079", "0,5", "1.327,5"], ["84.5", "69", "7"], [1.079, 0.5, 1327.5]),
        (["1.079", "2", "1.327"], ["a", "b", "c"], [1.079, 2, 1.327]),
        (["55.2%", "7 %", "\uff11\uff12"], ["a", "b", "c"], [55.2, 7, 12]),
        (["1 year", "2 Years", "\u22123e1 years"], ["a", "b", "c"], [1, 2, -30]),
    ],
)
def test_numbers_are_read_by_the_decimal_mark_of_their_table(cells, others, numbers):
    [trait] = read_columns({"x": cells, "y": others})["x"].traits
    assert trait.values.tolist() == numbers


@pytest.mark.parametrize(
    "cells", [["1.079", "847", "3"], ["1,079", "2,500", "3"], ["1,079", "0.5", "3"]]
)
def test_a_number_that_can_be_read_in_two_ways_is_a_question(cells):
    with pytest.raises(InputError, match=r"'1.079' under 'x'.*1\.0790 or 1079"):
        study_of({"x": cells}).check_numbers()


def test_between_semicolons_a_point_may_group_thousands():
    assert quantities(["0", "1.000"], ["a", "b"], "x", ",") == [0, 1]
    with pytest.raises(InputError, match=r"^b: '1\.000'"):
        quantities(["0", "1.000"], ["a", "b"], "x", ";")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[Not Available]", "not reported", "Unknown", "--", "#VALUE!", "?"], [""] * 6),
        (["None", "ND", "Na", "-", "null"] * 2, None),
        (["++", "+-", "--"] * 2, None),
        (["AA", "Aa", "aa"] * 2, None),
        (["s1", "S1", "s2", "s3", *(f"t{n}" for n in range(20))], None),
        (["Tumour", "tumour", "tumour.", "tumour", "\uff34umour"], ["tumour"] * 5),
    ],
)
def test_placeholders_are_missing_and_slips_join_their_class(cells, expected):
    assert list(tidied(cells)[0]) == (expected or cells)


REPEATED = list("aabbccdd")


@pytest.mark.parametrize(
    ("role", "headings"),
    [
        ("a subject", "patient, Donor ID, bcr_patient_barcode, meta_mouse, cell_line, litter"),
        ("a subject", "case_submitter_id, Characteristics[individual], subj_id, USUBJID, pt_id"),
        ("a batch", "batch, Sequencing batch, plate_id, seq_run, LANE, flowcell"),
        ("", "case, sample, patient group, template, pairing order, replicate, cell type"),
    ],
)
def test_headings_give_roles(role, headings):
    for heading in headings.split(", "):
        assert study_of({heading: REPEATED}).role(heading) == role, heading


def test_what_is_no_subject():
    for cells in (["HeLa"] * 8, ["yes", "no"] * 4, list("abcdefgh")):
        assert study_of({"patient": cells}).subjects == []
    assert study_of({"patient": REPEATED}, subject="none").subjects == []
    assert study_of({"patient": REPEATED}).allowance("patient").subject is None
    assert study_of({"orig.ident": REPEATED}, are_cells=True).role("orig.ident") == "a subject"


TIMES = [3, 14, 15, 9, 26, 5, 35, 8]


@pytest.mark.parametrize(
    ("time", "event", "cells"),
    [
        ("time", "event", "1 0"),
        ("OS_MONTHS", "OS_STATUS", "1:DECEASED 0:LIVING"),
        ("OS.time", "OS", "1.0 0.0"),
        ("survival time (days)", "vital_status", "Dead Alive"),
        ("futime", "fustat", "TRUE FALSE"),
        ("t.dmfs", "e.dmfs", "1 0"),
        ("time to relapse", "Relapse", "yes no"),
        ("time", "status", "dead censored"),
        ("PFS", "PFS_event", "1 0"),
        ("relapse free survival time", "relapse", "1 0"),
    ],
)
def test_a_time_with_an_event_is_survival_and_no_trait(time, event, cells):
    study = study_of({"age": TIMES, time: TIMES, event: cells.split() * 4})
    assert study.outcome[:2] == (time, event)
    assert (study.outcome.times.tolist(), study.outcome.events.tolist()) == (TIMES, [1, 0] * 4)
    assert [each.heading for each in study.traits] == ["age"]


def test_death_comes_before_other_endpoints_unless_one_is_named():
    columns = {"DFS_MONTHS": TIMES, "DFS_STATUS": "10" * 4, "OS_MONTHS": TIMES, "OS": "01" * 4}
    study = study_of(columns)
    assert (study.outcome.event_heading, study.traits) == ("OS", [])
    assert "'DFS_MONTHS'" in notes_of(study.notes())["untested_columns"]
    named = study_of(columns, survival=("dfs_months", "DFS_STATUS"))
    assert (named.outcome.event_heading, named.traits) == ("DFS_STATUS", [])


@pytest.mark.parametrize(
    "columns",
    [
        {"time": TIMES, "status": "12" * 4},
        {"time": TIMES, "censored": "01" * 4},
        {"survival_time": TIMES, "survival": ["yes", "no"] * 4},
        {"Disease free survival (months)": TIMES, "Disease free": "01" * 4},
        {"days_to_death": [3, "", 15, "", 26, "", 35, ""], "vital_status": ["Dead", "Alive"] * 4},
    ],
)
def test_survival_that_is_in_doubt_is_not_tested_in_any_way(columns):
    study = study_of(columns)
    assert (study.outcome, study.traits) == (None, [])
    assert "survival_unread" in notes_of(study.notes())
    with pytest.raises(InputError, match="|".join(map(re.escape, columns))):
        study_of(columns, survival=list(columns))


def test_the_dead_have_their_time_of_death_and_the_living_their_last_visit():
    columns = {"days_to_last_follow_up": [1, 20, 2, 40] * 2, "vital_status": ["Dead", "Alive"] * 4}
    outcome = study_of(columns | {"days_to_death": [10, "", 30, "", 5, "", 7, ""]}).outcome
    assert outcome.times.tolist() == [10, 20, 30, 40, 5, 20, 7, 40]


def test_years_of_smoking_are_no_survival():
    assert study_of({"smoking_years": TIMES, "smoking_status": "10" * 4}).outcome is None


def test_a_time_course_is_no_survival():
    for columns in ({"time": TIMES}, {"time": [0, 1, 6, 24] * 2, "status": "00001111"}):
        assert study_of(columns).outcome is None
        assert "time" in [each.heading for each in study_of(columns).traits]


def test_repeated_whole_numbers_are_classes_unless_a_slope_is_asked_for():
    columns = {"day": [1, 2, 3, 4] * 2, "rin": [7.5, 8.1, 9.0, 6.2] * 2, "age": TIMES}
    study = study_of(columns, block_by=["day", "day:number", "rin", "age"])
    assert [each.is_slope for each in study.covariates] == [False, True, True, True]
    with pytest.raises(InputError, match="no slope"):
        study_of({"sex": "fm" * 4}, block_by="sex:number")


@pytest.mark.parametrize(
    "options", [{"only": "tissue"}, {"survival": "time"}, {"block_by": [1]}, {"subject": ["a"]}]
)
def test_faulty_options_are_named(options):
    with pytest.raises(OptionError, match=f"`{next(iter(options))}`"):
        study_of({"x": "ab"}, **options)


def matrix_of(samples):
    return pd.DataFrame(np.arange(2.0 * len(samples)).reshape(2, -1) + 0.5, columns=samples)


def test_inspect_says_how_each_column_was_taken():
    names = [f"s{n}" for n in range(8)]
    columns = {"donor": REPEATED, "plate": [1, 2] * 4, "time": TIMES, "event": [0, 1] * 4}
    columns |= {"purity": [f"{each}%" for each in TIMES], "remark": list("qrstuvwx")}
    found = ordomics.inspect(matrix_of(names), samples=pd.DataFrame(columns, names))
    assert [each.split(":")[0] for each in found.readings.values()] == [
        *("a subject", "a batch", "a survival time", "a survival event", "a trait", "not tested")
    ]
    assert "'purity': a trait: numbers in '%' from 3 to 35" in repr(found)


@pytest.mark.parametrize("heading", ["PATIENT_ID", "barcode"])
@pytest.mark.parametrize("mark", "-.")
def test_patients_barcodes_join_their_samples_and_make_them_one_subject(tmp_path, heading, mark):
    names = [each.replace("-", mark) for each in ("T-A-1-01A", "T-A-1-11A", "T-A-12-01A")]
    text = f"#Patient\tSex\n#STRING\tSTRING\n{heading}\tsex\nT-A-9\tf\nT-A-12\tm\nT-A-1\tf\n"
    (tmp_path / "p.txt").write_text(text)
    found = ordomics.inspect(matrix_of(names), samples=tmp_path / "p.txt")
    assert found.matrix.sample_annotations["sex"] == ("f", "f", "m")
    assert sum(each.startswith("a subject") for each in found.readings.values()) == 1
    assert "joined_by_start" in notes_of(found.matrix)


def test_a_group_that_begins_the_names_does_not_join_a_sheet():
    sheet = pd.DataFrame({"sample": ["a", "b", "c"], "group": ["wt", "wt", "ko"]})
    with pytest.raises(InputError, match="Only in the matrix: 'wt_1'"):
        ordomics.inspect(matrix_of(["wt_1", "wt_2", "ko_1"]), samples=sheet)
