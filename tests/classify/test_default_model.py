"""What the default model adds: fair borders, refusals with their reasons, and panels."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ordomics
from benchmarks.reference import labelled, negative_controls
from ordomics.classify.linear import WeightedRidge, balanced_shares, gene_gains
from ordomics.classify.model import SampleClassifier
from ordomics.classify.novelty import RankProfiles, StableOrders, UsualSupport
from ordomics.classify.panel import _RIDGE, forward_selection
from ordomics.learn.recipe import Recipe
from tests.classify.cohorts import cohort
from tests.cli.running import run
from tests.matrices import awkward

QUIET = {"report": False}
UNSCORED = {"folds": 0, "report": False}


@pytest.fixture(scope="module")
def model():
    return ordomics.train(*cohort(0, (20, 20, 20)), **UNSCORED)


def calls(model, table, **options):
    return ordomics.predict(model, table, **QUIET | options).to_frame()


def centred(table):
    return table.sub(table.mean(axis=1), axis=0)


def test_a_small_class_is_recalled_as_well_as_a_large_one():
    trained = ordomics.train(*cohort(0, (45, 7), 1500, effect=0.5), **UNSCORED)
    table, labels = cohort(1, (100, 100), 1500, effect=0.5)
    scores = ordomics.predict(trained, table, labels=labels, **QUIET).metrics["per_class"]
    assert min(each["sensitivity"] for each in scores.values()) > 0.8


def test_constant_genes_give_no_confidence():
    table, labels = cohort(0, (3, 3), 60)
    trained = ordomics.train(table * 0 + 1.5, labels, **UNSCORED)
    assert calls(trained, table * 0 + 1.5)["confidence"].max() < 0.6


def test_the_ridge_regression_is_that_of_the_library():
    random, y = np.random.default_rng(0), np.arange(20) % 7 % 3
    X, shares = random.normal(5, 1, (20, 30)), balanced_shares(y)
    cells = (X - shares @ X) * gene_gains(X, y, one_unit=True)
    plain = Ridge(0.3 * shares @ (cells**2).sum(axis=1)).fit(cells, np.eye(3)[y], 20 * shares)
    found = WeightedRidge().fit(X, y, one_unit=True).scores(X)
    np.testing.assert_allclose(found + 1 / 3, plain.predict(cells), atol=1e-5)


def test_a_few_features_may_each_have_their_own_unit():
    X, y = cohort(0, (30, 30), 6, effect=0)[0].to_numpy().T.copy(), np.arange(60) % 2
    X[:, 0] += y
    one, other = (
        SampleClassifier(Recipe(log="no")).fit(each, y).assess(each).probabilities
        for each in (X, X * [1e-6, 1, 1, 10, 1, 1])
    )
    np.testing.assert_allclose(one, other, atol=1e-3)


@pytest.mark.parametrize("name", ["auto", "order"])
def test_noise_and_negated_and_centred_samples_are_not_accepted(model, name):
    if name == "order":
        model = ordomics.train(*cohort(0, (20, 20, 20)), model=name, **UNSCORED)
    for kind, table in negative_controls(*cohort(1, (10, 10, 10)), is_raw=False).items():
        found = calls(model, table)
        assert set(found["status"]) == {"unknown"}
        assert found["novelty"].isna().all()
        assert found["remark"].str.contains("upside down").all() == (kind == "negated")


@pytest.mark.slow
def test_no_negative_control_is_accepted_by_a_model_of_golub(shared_data):
    table, labels = labelled(shared_data, "golub")
    known, new = (labels["label"][labels["split"] == part] for part in ("train", "test"))
    trained = ordomics.train(table[known.index], known, **UNSCORED)
    for cells in negative_controls(table[new.index], new, is_raw=True).values():
        assert "accepted" not in set(calls(trained, cells)["status"])


def test_another_platform_is_accepted_and_a_centred_cohort_only_on_trust(model):
    table, labels = cohort(2, (10, 10, 10))
    shifts = np.random.default_rng(0).normal(0, 0.4, (len(table), 1))
    assert (calls(model, 100 * (table + shifts))["call"] == labels.to_numpy()).mean() > 0.8
    doubted, trusted = (calls(model, centred(table), trust_centred=each) for each in (False, True))
    assert doubted["best_label"].tolist() == trusted["best_label"].tolist() == labels.tolist()
    assert doubted["remark"].str.contains("`trust_centred=True`").all()
    assert (trusted["status"] == "accepted").mean() > 0.8
    assert "accepted" not in set(calls(model, -table, trust_centred=True)["status"])


def test_a_model_of_centred_samples_takes_them_but_no_noise():
    known, labels = cohort(0, (30, 30))
    trained, new = ordomics.train(centred(known), labels, **UNSCORED), centred(cohort(1)[0])
    assert (calls(trained, new)["status"] == "accepted").mean() > 0.8
    noise = negative_controls(new, labels[:30].set_axis(new.columns), is_raw=False)["noise"]
    assert (calls(trained, noise)["status"] == "accepted").sum() <= 1


def n_accepted(model, table):
    return (calls(model, table)["status"] == "accepted").sum()


def test_a_panel_accepts_at_most_one_in_200_of_its_samples_shuffled():
    trained = ordomics.train(*cohort(0, (20, 20, 20), effect=1.5), panel=20, **UNSCORED)
    new = cohort(1, (200, 200, 200), effect=1.5)[0].loc[list(trained.model.genes)]
    shuffled = new.apply(np.random.default_rng(0).permutation)
    assert n_accepted(trained, shuffled) <= 3
    assert n_accepted(trained, new) > 450


def test_a_model_of_ratios_tells_them_from_centred_and_negated_ones():
    def ratios(seed, sizes):
        """The reference is like the first class, so its ratios are all small."""
        table, labels = cohort(seed, sizes, effect=0)
        table.iloc[:40, sizes[0] :] += 1
        return table.sub(0.85 * np.random.default_rng(99).normal(0, 1, 240) + 8, axis=0), labels

    trained, (new, labels) = ordomics.train(*ratios(0, (40, 40)), **UNSCORED), ratios(1, (100, 100))
    for cells in negative_controls(new, labels, is_raw=False).values():
        assert n_accepted(trained, cells) <= cells.shape[1] / 200
    assert n_accepted(trained, new) > 100


@pytest.mark.slow
@pytest.mark.parametrize(("panel", "kinds"), [(None, 3), (20, 1)])
def test_no_negative_control_is_accepted_by_a_model_of_real_ratios(shared_data, panel, kinds):
    table, labels = labelled(shared_data, "breast_nki")
    known, new = labels["label"][::2], labels["label"][1::2]
    trained = ordomics.train(table[known.index], known, panel=panel, **UNSCORED)
    for cells in list(negative_controls(table[new.index], new, is_raw=False).values())[:kinds]:
        assert n_accepted(trained, cells) <= np.ceil(cells.shape[1] / 200)
    assert n_accepted(trained, table[new.index]) > len(new) / 3


def test_a_class_that_is_itself_like_noise_is_still_accepted():
    def flat(seed):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(1000, 40))).add_prefix("s")
        table.iloc[:30, 20:] += 2
        return table

    trained = ordomics.train(flat(0), ["a"] * 20 + ["b"] * 20, **UNSCORED)
    assert n_accepted(trained, flat(1).iloc[:, :20]) >= 10


def test_the_distance_from_a_profile_is_that_of_mahalanobis():
    random, y = np.random.default_rng(0), np.arange(30) % 3
    X, new = random.normal(size=(30, 12)), random.normal(size=(9, 12))
    profiles = RankProfiles._of(X, y, np.arange(12))
    deviations = X - profiles.means[y]
    scatter = deviations.T @ deviations
    floor = 0.5 * np.trace(scatter) / 12
    inverse = np.linalg.inv(np.eye(12) + scatter / floor) / 12
    nearest = np.array([min((x - m) @ inverse @ (x - m) for m in profiles.means) for x in new])
    flat = [x @ inverse @ x for x in new]
    np.testing.assert_allclose(profiles.distances(new).T[:2], [nearest, nearest - flat])


def test_the_share_of_kept_orders_is_that_of_all_pairs():
    random = np.random.default_rng(0)
    X, orders = awkward(random, 30, 12), StableOrders(np.arange(6), np.arange(6, 12))
    X[~np.isfinite(X)], X[0] = np.nan, 1
    low, high = X[:, :6, None], X[:, None, 6:]
    kept, broken = (low < high).sum(axis=(1, 2)), (low > high).sum(axis=(1, 2))
    expected = [a / (a + b) if a + b else 0.5 for a, b in zip(kept, broken, strict=True)]
    np.testing.assert_allclose(orders.shares_kept(X), expected)


def test_each_sample_has_its_own_reason_and_the_counts_add_up(model):
    table = cohort(3, (1, 1, 1, 1))[0].set_axis(["a", "b", "c", "foreign"], axis=1)
    table = table.assign(
        scaled=lambda t: 30 * t["a"],
        scaled_foreign=lambda t: 30 * t["foreign"],
        gappy=lambda t: t["a"].where(np.arange(240) % 2 == 0),
    )
    confidences = calls(model, table)["confidence"][:2]
    sure, unsure = table.columns[confidences.argsort()[::-1]]
    result = ordomics.predict(model, table, threshold=confidences.mean(), **QUIET)
    found = result.to_frame().set_index("sample")
    statuses = {sure: "accepted", unsure: "uncertain", "foreign": "unknown", "gappy": "unknown"}
    assert found["status"][list(statuses)].to_dict() == statuses
    assert found["remark"].drop("c").is_unique
    assert np.isnan(found["novelty"]["gappy"])
    lines = re.findall(r"(\d+) of the (\d+) (\w+):", "\n".join(result.run["summary"]))
    for status, total in found["status"].value_counts().items():
        assert sum(int(n) for n, of, own in lines if (own, int(of)) == (status, total)) == total


def test_a_sample_between_two_classes_is_not_new_but_one_without_markers_is():
    usual = UsualSupport.fit(np.full((30, 1), 0.9))
    markers = np.array([[0.9, 0.1], [0.5, 0.45], [0.2, 0.1], [0.2, 0.1]])[..., None]
    sure = np.array([0.99, 0.6, 0.6, 0.99])
    novelty, _ = usual.novelty(markers, np.column_stack((sure, 1 - sure)))
    assert (novelty > 1).tolist() == [False, False, True, True]


def test_forward_selection_adds_the_gene_that_most_lowers_the_loss():
    random, y = np.random.default_rng(0), np.arange(24) % 5 % 3
    X, shares = random.normal(size=(24, 15)) + random.normal(size=(3, 15))[y], balanced_shares(y)
    roots = np.sqrt(shares)[:, None]
    cells, targets = roots * (X - shares @ X) / X.std(axis=0), roots * (np.eye(3)[y] - 1 / 3)
    penalty, chosen = _RIDGE * np.median((cells**2).sum(axis=0)), []

    def loss(gene):
        own = cells[:, [*chosen, gene]]
        fit = Ridge(penalty, fit_intercept=False).fit(own, targets)
        return ((fit.predict(own) - targets) ** 2).sum() + penalty * (fit.coef_**2).sum()

    for _ in range(5):
        chosen.append(min(set(range(15)) - set(chosen), key=loss))
    assert forward_selection(X, y, 5, one_unit=False).tolist() == chosen


@pytest.mark.parametrize(("name", "size"), [("auto", 10), ("auto", 1), ("order", 7), ("pnn", 4)])
@pytest.mark.many_cases
def test_a_panel_is_all_that_the_model_reads(name, size):
    (known, labels), (new, truth) = cohort(0, (26, 26)), cohort(1)
    trained = ordomics.train(known, labels, model=name, panel=size, **UNSCORED)
    genes = pd.read_csv(trained.folder / "genes.tsv", sep="\t")["gene"].tolist()
    assert set(genes) <= set(trained.model.genes)
    assert 0 < len(genes) <= len(trained.model.genes) <= size
    found = calls(trained, new.loc[genes])
    pd.testing.assert_frame_equal(found, calls(trained, new))
    assert (found["best_label"] == truth.to_numpy()).mean() > 0.85
    fitted = SampleClassifier(Recipe(name, panel=size))
    fitted.fit(known.to_numpy().T, (labels == "class1").to_numpy(int))
    np.testing.assert_allclose(found["p_class1"], fitted.assess(new.to_numpy().T)[0][:, 1], 1e-5)


@pytest.mark.parametrize("size", [4, 10])
def test_a_panel_of_markers_that_all_rise_gets_reference_genes(size):
    def counts(seed, depth):
        (table, labels), random = cohort(seed, (26, 26), effect=0), np.random.default_rng(seed)
        table.iloc[:30, 26:] += 2
        table[:] = random.poisson(2 ** (table - 3) * depth * random.lognormal(0, 0.7, 52))
        return table, labels

    trained, (table, labels) = ordomics.train(*counts(0, 1), panel=size, **UNSCORED), counts(1, 3)
    assert sum(int(gene[1:]) >= 30 for gene in trained.model.genes) >= max(size // 5, 1)
    assert (calls(trained, table)["best_label"] == labels.to_numpy()).mean() > 0.85


def test_a_panel_is_chosen_inside_the_folds_and_set_beside_other_sizes():
    result = ordomics.train(*cohort(0, (20, 20), 1500, effect=0), model="pnn", panel=8, folds=2)
    panels = result.metrics["panels"]
    assert [each["n_genes"] for each in panels] == [2, 4, 8, 16, 1500]
    assert panels[2]["balanced_accuracy"] == result.metrics["balanced_accuracy"] < 0.7
    assert result.plot("panels").layout.xaxis.ticktext[2] == "8 (saved)"
    assert "Accuracy against panel size" in (result.folder / "report.html").read_text("utf-8")


def test_the_tables_list_every_gene_and_rule(model):
    genes, rules = (pd.read_csv(model.folder / f"{n}.tsv", sep="\t") for n in ("genes", "rules"))
    assert sorted(genes["gene"]) == sorted(model.model.genes)
    first = genes.iloc[0]
    assert (first["importance"], first["higher_in"]) == (1, f"class{int(first['gene'][1:]) // 25}")
    in_rules = set(genes["gene"][genes["read_by"].str.contains("rules")])
    assert set(rules["order"].str.split(" < ").explode()) == in_rules
    assert rules["label"].tolist() == [rule.label for rule in model.model.summary.rules]


@pytest.mark.parametrize("name", ["auto", "bp"])
def test_a_networks_genes_do_not_suffice_where_the_others_scale_a_sample(name):
    trained = ordomics.train(*cohort(0, (26, 26)), model=name, genes=10, **UNSCORED)
    genes, new = pd.read_csv(trained.folder / "genes.tsv", sep="\t"), cohort(1)[0]
    chosen = genes["gene"][genes["read_by"].str.contains("network")]
    with pytest.raises(ordomics.InputError, match="lacks 230 of the model's 240 features, such"):
        calls(trained, new.loc[chosen])
    with pytest.raises(ordomics.InputError, match="10 of the 10 that it rests on most"):
        calls(trained, new.drop(chosen))


def test_the_command_line_trains_on_the_genes_of_a_target_by_its_ids_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (known, labels), target = cohort(0), cohort(1)[0][::3].rename({"g3": "other"})
    known.to_csv("known.csv")
    labels.rename("label").rename_axis("sample").to_csv("labels.csv")
    centred(target).to_csv("target.csv")
    (target.T * 0 + 1.5).rename_axis("sample").to_csv("turned.csv")
    flags = ["known.csv", "--labels", "labels.csv", "--model", "order", "--folds", 0]
    for name in ("target", "turned"):
        assert "the 79 that" in run("train", *flags, "--genes-of", f"{name}.csv", "-o", name).stdout
    one, other = (tmp_path / name / "model.ordomics" for name in ("target", "turned"))
    assert one.read_bytes() == other.read_bytes()
    assert "--trust-centred" in run("predict", one, "target.csv", "-o", "p").stdout
    assert run("predict", one, "target.csv", "--trust-centred", "-o", "q").exit_code == 0
    doubted, trusted = (ordomics.load_result(name).to_frame() for name in "pq")
    assert set(doubted["status"]) == {"unknown"}
    is_right = trusted["call"] == cohort(1)[1].to_numpy()
    assert is_right.sum() == (trusted["status"] == "accepted").sum() >= 10
    with pytest.raises(ordomics.InputError, match="none of the training genes"):
        ordomics.train(known, labels, genes_of=target.add_prefix("x", axis=0))
