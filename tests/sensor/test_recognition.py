from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordomics
from ordomics.learn.folds import CrossValidator
from ordomics.progress import Progress
from ordomics.sensor.recognition.committee import CommitteeMember, after_disputes
from ordomics.sensor.recognition.model import GasClassifier, choose_scaling
from ordomics.sensor.recognition.novelty import STRONGEST, WEAKEST, misfits
from ordomics.sensor.recognition.recognisers import Method, NearestSample
from ordomics.sensor.recognition.sensor_array import SensorArray
from tests.cli.running import run
from tests.notes import notes_of, summary_of
from tests.sensor.shooting import CHANGE, shoot_pair, write_sheet

COLUMNS = [f"s{spot:02d}_{channel}" for spot in range(1, 13) for channel in "RGB"]
QUIET = {"report": False}


def responses(seed, gases="abc", each=8, strength=20):
    """Simulated: the nth gas lights spots 3n to 3n + 2, some of their channels downwards."""
    numbers = np.repeat(["abcd".index(gas) for gas in gases], each)
    random, signs = np.random.default_rng(seed), np.resize([1, -1], 36)
    lit = (
        (np.arange(36) // 9 == numbers[:, None])
        * signs
        * random.uniform(0.8, 1.2, (len(numbers), 1))
    )
    table = pd.DataFrame(strength * lit + random.normal(size=lit.shape), columns=COLUMNS)
    return table.assign(label=np.repeat([*gases], each)).add_prefix(f"r{seed}_", axis=0)


@parametrize_with_checks([ordomics.SensitiveSpots()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_spots_are_scored_as_the_paper_says():
    table = responses(0)
    spots = ordomics.SensitiveSpots().fit(table[COLUMNS], table["label"])
    assert [np.flatnonzero(each).tolist() for each in spots.templates_] == [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 8],
    ]
    sizes = np.sqrt((table[COLUMNS].to_numpy()[:8].reshape(8, 12, 3) ** 2).sum(axis=2))
    expected = PCA(1).fit_transform(scale(sizes.T)).ravel()
    np.testing.assert_allclose(spots.scores_[0], expected * np.sign(expected[0]))
    assert list(spots.get_feature_names_out()) == COLUMNS[:27]


@pytest.mark.parametrize("preset", [None, "paper"])
def test_known_gases_are_named_and_a_new_one_is_unknown(preset):
    model = ordomics.train_sensor(responses(0), preset=preset, folds=2, **QUIET)
    methods = model.metrics["methods"]
    assert [each["mean_error"] is None for each in methods] == [True, False, False]
    assert min(each["accuracy"] for each in methods[:2]) > 0.9
    calls = ordomics.predict_sensor(model, responses(1, "abcd"), **QUIET).to_frame()
    assert set(calls["status"][24:]) == {"unknown"}
    assert (calls["best_label"] == calls["label"])[:24].mean() > 0.95


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.many_cases
def test_noise_scores_chance_by_every_method(preset):
    noise = responses(2, each=30, strength=0)
    metrics = ordomics.train_sensor(noise, preset=preset, folds=2, **QUIET).metrics
    assert max(each["accuracy"] for each in [metrics, *metrics["methods"]]) < 0.48


def test_annotations_and_groups_are_never_features(tmp_path):
    table = responses(3, strength=0)
    codes = table["label"].map("abc".index)
    table = table.assign(meta_dose=codes, day=np.arange(24) % 2).rename(columns=str.lower)
    table.set_index("label").to_csv(tmp_path / "nose.csv")
    result = ordomics.train_sensor(tmp_path / "nose.csv", groups="day", **QUIET)
    assert result.model.genes == tuple(name.lower() for name in COLUMNS)
    assert result.metrics["folds"] == 2


def test_responses_are_not_normalised_as_counts():
    with pytest.raises(TypeError, match="normalize"):
        ordomics.train_sensor(responses(0), normalize="counts")


def test_a_model_goes_with_its_own_command():
    table = responses(0)
    with pytest.raises(ordomics.InputError, match="sensor predict"):
        ordomics.predict(ordomics.train_sensor(table, folds=0, **QUIET), table)


@pytest.mark.slow
def test_the_whole_chain_from_simulated_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ordomics.simulate_sensor(out="photos", **QUIET)
    ordomics.read_sensor("photos/train.tsv", grid="6x6", out="read", **QUIET)
    assert run("sensor", "train", "read/responses.tsv", "--folds", 2, "-o", "model").exit_code == 0
    assert "Sensitive spots" in Path("model/report.html").read_text(encoding="utf-8")
    sheet = pd.read_csv("photos/test.tsv", sep="\t")
    pair = [f"photos/{sheet[side][0]}" for side in ("before", "after")]
    done = run("sensor", "predict", "model", "--before", pair[0], "--after", pair[1], "-o", "one")
    assert done.exit_code == 0
    assert ordomics.load_result("one").to_frame()["best_label"][0] == sheet["label"][0]
    sheet.loc[3, "after"] = "lost.png"
    sheet.to_csv("photos/test.tsv", sep="\t", index=False)
    done = run("sensor", "predict", "model/model.ordomics", "photos/test.tsv", "-o", "all")
    assert done.exit_code == 1
    assert "lost.png" in done.stderr
    metrics = ordomics.load_result("all").metrics
    assert (metrics["n_samples"], metrics["accuracy"]) == (11, 1)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("idlh", 1), ("pel", 0.99)])
def test_the_suslick_tables(shared_data, name, least):
    table = shared_data / "sensor" / "tables" / f"suslick_tic_{name}.csv"
    assert ordomics.train_sensor(table, **QUIET).metrics["accuracy"] >= least


def test_a_column_that_is_no_spot_is_refused():
    with pytest.raises(ordomics.InputError, match="humidity"):
        ordomics.train_sensor(responses(0).assign(humidity=np.linspace(40, 45, 24)), **QUIET)


def test_a_spot_that_was_left_out_of_training_is_ignored_in_new_samples():
    empty, lit = (dict.fromkeys(COLUMNS[-3:], value) for value in (np.nan, 40.0))
    model = ordomics.train_sensor(responses(0).assign(**empty), folds=0, **QUIET)
    without, with_it = (
        ordomics.predict_sensor(model, responses(1).assign(**spot), **QUIET).to_frame()
        for spot in (empty, lit)
    )
    pd.testing.assert_frame_equal(with_it, without)
    assert (with_it["status"] == "accepted").mean() > 0.8


def nose(tmp_path, columns, **options):
    """The model of a simulated table that is sorted by class, with some of its columns."""
    table = responses(0, each=4).rename(columns={"s01_R": "co", "s04_R": "nh3", "s07_R": "h2"})
    numbers = dict.fromkeys(["sample", "Sample_ID", "ID", "No"], range(101, 113))
    table = table.assign(**numbers, Sample=table.index, LABEL=table["label"], Day=[1, 2, 3, 4] * 3)
    table[columns.split()].to_csv(tmp_path / "nose.csv", index=False)
    return ordomics.train_sensor(tmp_path / "nose.csv", folds=0, **options, **QUIET)


@pytest.mark.parametrize(
    ("columns", "first_name"),
    [
        ("Sample LABEL co nh3 h2", "r0_0"),
        ("LABEL Sample co nh3 h2", "r0_0"),
        ("label sample co nh3 h2", "101"),
        ("label ID co nh3 h2", "101"),
        ("co nh3 h2 label Sample_ID", "101"),
        ("Sample ID co nh3 h2 label", "r0_0"),
        ("co nh3 h2 label", "row1"),
    ],
)
def test_ids_and_labels_may_stand_anywhere_and_are_no_features(tmp_path, columns, first_name):
    result = nose(tmp_path, columns)
    assert result.model.genes == ("co", "nh3", "h2")
    assert result.model.summary.sample_map.samples[0] == first_name
    assert ordomics.predict_sensor(result, tmp_path / "nose.csv", **QUIET).metrics["accuracy"] == 1


def test_a_first_column_that_may_number_the_samples_is_not_guessed_at(tmp_path):
    with pytest.raises(ordomics.InputError, match="ids=True"):
        nose(tmp_path, "No co nh3 h2 label")
    assert nose(tmp_path, "No co nh3 h2 label", ids=True).model.genes == ("co", "nh3", "h2")


def test_groups_match_in_any_case_and_only_the_users_globs_are_reported(tmp_path):
    result = nose(tmp_path, "Day Sample co nh3 h2 label", groups="day", ignore_columns=["h2", "x*"])
    assert result.model.genes == ("co", "nh3")
    assert "'x*'" in notes_of(result)["unmatched_pattern"]


def test_a_blank_is_not_scored_and_must_come_with_new_photos(tmp_path):
    gases = {"air": 0, "gas": CHANGE}
    lines = [shoot_pair(tmp_path, f"{g}{n}", gases[g], label=g) for g in gases for n in range(3)]
    options = {"grid": "4x4", "blank": "air", **QUIET}
    read = ordomics.read_sensor(write_sheet(tmp_path, *lines), **options)
    model = ordomics.train_sensor(read, folds=0, **QUIET)
    sheet = write_sheet(tmp_path, *lines[2:4])
    for data in (sheet, ordomics.read_sensor(sheet, **options)):
        result = ordomics.predict_sensor(model, data, threshold=0.8, **QUIET)
        assert (len(result.to_frame()), result.metrics["n_samples"]) == (2, 1)
        assert result.run["options"].items() >= {"blank": "air", "threshold": 0.8}.items()
    plain = ordomics.read_sensor(sheet, grid="4x4", **QUIET)
    notes = notes_of(ordomics.predict_sensor(model, plain, **QUIET))
    assert all(word in notes["read_differently"] for word in ("training", "blank"))
    pair = {moment: tmp_path / f"gas0_{moment}.png" for moment in ("before", "after")}
    with pytest.raises(ordomics.InputError, match="single pair"):
        ordomics.predict_sensor(model, **pair, **QUIET)


def test_a_sample_sheet_is_not_taken_for_a_table_of_responses(tmp_path):
    sheet = write_sheet(tmp_path, "a,1.jpg,2.jpg,gas")
    with pytest.raises(ordomics.InputError, match="Run sensor read"):
        ordomics.train_sensor(sheet)
    model = ordomics.train_sensor(responses(0), folds=0, **QUIET)
    with pytest.raises(ordomics.OptionError, match="photos take no options"):
        ordomics.predict_sensor(model, sheet, encoding="cp1252")


def statuses(model, table):
    return ordomics.predict_sensor(model, table, **QUIET).to_frame()["status"]


def trained(table, **options):
    return ordomics.train_sensor(table, **{"folds": 0} | options, **QUIET)


@pytest.mark.parametrize("spelling", ["Dye{} d{}", "{1}{0}", "x{}{}y"])
def test_the_values_decide_their_scaling_and_not_their_headings(spelling):
    names = {name: spelling.format(int(name[1:3]), name[-1]) for name in COLUMNS}
    known, new = responses(0, strength=3), responses(1, strength=3)
    expected, found = (
        ordomics.predict_sensor(
            trained(known.rename(columns=each)), new.rename(columns=each), **QUIET
        ).to_frame()
        for each in ({}, names)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_readings_get_logs_if_they_keep_their_signs_or_come_in_several_units():
    X, y = responses(0)[COLUMNS].to_numpy(), np.arange(24) // 8
    assert choose_scaling(X, y, 0) == "as given"
    assert choose_scaling(np.exp(X / 10), y, 0) == "standard logs"
    assert choose_scaling(X * np.r_[np.ones(35), 1e4], y, 0) == "standard logs"


def test_an_empty_cell_or_other_headings_do_not_change_a_call():
    table = responses(0)[[*COLUMNS[:3], *COLUMNS[9:12], "label"]].iloc[:16]
    model, gappy = trained(table), table.copy()
    gappy.iloc[0, 0] = np.nan
    result = ordomics.predict_sensor(model, gappy, **QUIET)
    first = result.to_frame().iloc[0]
    assert (first["call"], "missing" in first["remark"]) == ("a", True)
    assert "'s01'" in summary_of(result)
    for spell in (str.upper, lambda name: name.replace("_", " d")):
        assert statuses(model, table.rename(columns=spell)).equals(statuses(model, table))
    with pytest.raises(ordomics.InputError, match="headings of the training table"):
        statuses(model, table.add_prefix("x"))


def test_a_gap_in_the_only_telling_column_leaves_the_call_open():
    table = responses(0, "ab", strength=0)[[*COLUMNS[:6], "label"]]
    table["s01_R"] += np.repeat([-30, 30], 8)
    assert "accepted" not in set(statuses(trained(table), table.assign(s01_R=np.nan)))


def test_a_weaker_dose_or_a_sum_is_not_accepted_as_the_gas_that_it_resembles():
    random = np.random.default_rng(0)
    strong, weak, twist = random.normal(size=(3, 36)) * [[30], [3], [1.5]]
    centres = np.repeat([strong, strong / 2 + twist, weak], 10, axis=0)

    def measured(cells):
        doses = random.uniform(0.8, 1.2, (len(cells), 1))
        return pd.DataFrame(cells * doses + random.normal(size=cells.shape) / 2, columns=COLUMNS)

    model = trained(measured(centres).assign(label=np.repeat([*"abc"], 10)))
    assert (statuses(model, measured(centres)) == "accepted").mean() > 0.8
    for cells, remark in ((strong / 2, "another strength"), (strong + weak, "sum of two")):
        calls = ordomics.predict_sensor(model, measured(np.tile(cells, (20, 1))), **QUIET)
        assert set(calls.to_frame()["status"]) == {"unknown"}
        assert calls.to_frame()["remark"].str.contains(remark).mean() > 0.5


def test_other_gases_and_sums_are_fitted_as_by_bounded_least_squares():
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, 5))
    centres[3] = 2 * centres[2]
    X = random.uniform(-1, 5, (30, 4)) * (random.random((30, 4)) < 0.5) @ centres
    X += random.normal(size=X.shape) / 10

    def least(x, gases):
        fit = lsq_linear(centres[list(gases)].T, x, (WEAKEST, STRONGEST), method="bvls")
        return np.linalg.norm(fit.fun)

    for size, found in enumerate(misfits(X, centres), 1):
        expected = [[least(x, gases) for gases in combinations(range(4), size)] for x in X]
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def aged_nose(seed, ageing):
    """Simulated: five gases at many doses, on 16 sensors whose gains wander by ``ageing``."""
    patterns, random = np.random.default_rng(0).normal(0, 0.2, (5, 16)), np.random.default_rng(seed)
    y, gains = np.arange(150) % 5, random.normal(-ageing, ageing, (150, 16))
    logs = patterns[y] + random.normal(0, 0.7, (150, 1)) + random.normal(0, 0.03, (150, 16))
    table = pd.DataFrame(np.exp(logs + gains)).add_prefix("sensor")
    return table.assign(label=np.array([*"abcde"])[y])


def test_a_drifted_sample_is_called_right_or_refused_whatever_comes_with_it():
    model = trained(aged_nose(1, 0))
    new = pd.concat([aged_nose(2, 0.02), aged_nose(3, 0.4)], ignore_index=True)
    new.iloc[::7, 3] = np.nan
    calls = ordomics.predict_sensor(model, new, **QUIET).to_frame()
    is_accepted, is_right = calls["status"] == "accepted", calls["best_label"] == calls["label"]
    assert is_accepted[:150][new[:150].notna().all(axis=1)].mean() > 0.8
    assert is_right[150:].mean() < 0.9
    assert is_right[is_accepted].all()
    alone = ordomics.predict_sensor(model, new[::50], **QUIET).to_frame()
    pd.testing.assert_frame_equal(alone, calls[::50].reset_index(drop=True))


def test_a_disputed_call_keeps_its_best_label_but_is_not_accepted():
    X, y = np.array([[0.0], [1.0], [2.0]]), np.arange(3)
    check = CommitteeMember(*Method("", "as given", NearestSample()).fit(X, y, 1), 0.0, True)
    scored = np.array([[0.99, 0.01, 0], [0.99, 0.01, 0], [0.53, 0.47, 0]])
    found, is_disputed = after_disputes([check], X, scored)
    assert is_disputed.tolist() == [False, True, True]
    expected = [[0.99, 0.01, 0], [0.663, 0.337, 0], [0.51, 0.47, 0.02]]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.slow
def test_the_drift_table_forward_in_time(shared_data):
    table = pd.read_csv(shared_data / "sensor" / "tables" / "uci_drift_8of10_batches.csv.gz")
    model, later = trained(table.query("meta_batch <= 2")), table.query("meta_batch >= 8")
    metrics = ordomics.predict_sensor(model, later, **QUIET).metrics
    assert metrics["accuracy_accepted"] >= 0.9
    assert metrics["share_rejected"] <= 0.75


def test_the_fewest_spots_are_kept_with_their_dyes_and_suffice(tmp_path):
    layout = tmp_path / "dyes.csv"
    layout.write_text("spot,dye,leave_out\n" + "".join(f"{n},dye {n},\n" for n in range(2, 13)))
    layout.write_text(layout.read_text() + "1,dye 1,yes\n")
    model = trained(responses(0, "abcd", 4), max_spots=5, layout=layout, folds=2)
    spots = pd.read_csv(model.folder / "spots.tsv", sep="\t")
    numbers = spots["spot"].str[1:].astype(int)
    assert len(set((numbers - 1) // 3)) == len(spots) <= 3
    assert "s01" not in set(spots["spot"])
    assert spots["dye"].tolist() == [f"dye {n}" for n in numbers]
    assert spots["accuracy"].iloc[0] < model.metrics["accuracy_all_spots"] == 1
    drawn = ordomics.load_result(model.folder).figures()
    assert "s02 (dye 2)" in drawn["spots-a"].layout.xaxis.ticktext
    assert f"dye {numbers[0]}" in drawn["fewest-spots"].layout.xaxis.ticktext[0]
    assert all("(dye " in name for name in drawn["loadings"].layout.yaxis.ticktext)
    new = responses(1, "abcd").filter(regex="|".join([*spots["spot"], "label"]))
    result = ordomics.predict_sensor(model, new, **QUIET)
    assert result.metrics["accuracy"] > 0.8
    assert f"(dye {numbers[0]})" in summary_of(result)


def test_spots_that_are_chosen_in_noise_score_chance():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, 60)), np.arange(40) % 2
    model = GasClassifier(SensorArray.of([f"x{n}" for n in range(60)]), max_spots=3)
    validator = CrossValidator(X, y, None, 0, 1, Progress())
    found = validator.cross_validate(model, validator.folds(4), "").probabilities
    assert (found.argmax(axis=1) == y).mean() < 0.7
    assert (found.max(axis=1) > 0.9).mean() < 0.1


@pytest.mark.slow
def test_three_spots_name_the_suslick_gases(shared_data):
    table = pd.read_csv(shared_data / "sensor" / "tables" / "suslick_tic_idlh.csv", index_col=0)
    X, y = table.drop(columns="label"), np.unique(table["label"], return_inverse=True)[1]
    model = GasClassifier(SensorArray.of(list(X)), max_spots=3)
    validator = CrossValidator(X.to_numpy(), y, None, 0, 1, Progress())
    found = validator.cross_validate(model, validator.folds(5), "").probabilities
    assert (found.argmax(axis=1) == y).mean() >= 0.99
