"""Right answers on the real matrices, from a separate implementation."""

import json
from statistics import harmonic_mean
from typing import NamedTuple

import numpy as np
import pandas as pd

import ordomics


class Mined(NamedTuple):
    matrix: str
    min_rows: int
    min_cols: int
    closed: int
    rows_summed: int | None = None
    every: int | None = None
    ties: str = "strict"


class Deep(NamedTuple):
    matrix: str
    min_cols: int
    rows: int
    groups: int
    longest: int | None


MINED = [
    Mined("gal", 20, 6, 81_651, 2_465_756, 145_492),
    Mined("gal", 4, 10, 182_680, 1_366_817, 1_085_335),
    Mined("gal", 2, 10, 248_901, 1_536_415, 5_847_472),
    Mined("gal", 2, 15, 2_682, 6_524, 29_979),
    Mined("gal", 2, 2, 966_219, 9_125_309, 14_350_067, "break"),
    Mined("hedenfalk", 50, 2, 526_090, 53_023_245, 526_090, "break"),
    Mined("tavazoie", 50, 5, 1_915, 118_937, 1_915),
    Mined("spellman", 100, 4, 257_024, 29_591_951, 257_024),
    Mined("spellman", 3, 21, 12_460),
    Mined("bladder", 2, 36, 91_844),
    Mined("bladder", 3, 28, 604_608),
]

DEEP = [
    Deep("gal", 13, 2, 1_396, 18),
    Deep("gal", 13, 3, 4_672, 17),
    Deep("gal", 13, 4, 9_045, 16),
    Deep("spellman", 20, 2, 6_134, 31),
    Deep("spellman", 20, 3, 41, 22),
    Deep("spellman", 20, 4, 0, None),
    Deep("gasch", 40, 2, 13_838, 70),
    Deep("gasch", 40, 3, 18, 44),
    Deep("bladder", 24, 2, 123_338, 41),
    Deep("bladder", 24, 3, 81, 35),
    Deep("bladder", 24, 4, 10, 29),
    Deep("pbmc", 14, 2, 902, 35),
    Deep("pbmc", 14, 3, 885, 21),
]


def matrix_path(data, name):
    [path] = (data / "matrices").glob(f"{name}_*x*.tsv*")
    return path


def planted_sets(data):
    """Each matrix of the UniBic benchmark, with its true blocks."""
    for path in sorted((data / "planted").glob("*.tsv.gz")):
        blocks = json.loads(path.with_name(path.name.replace("tsv.gz", "truth.json")).read_text())
        yield path, [(set(block["rows"]), set(block["columns"])) for block in blocks]


MIN_LIST = 4
"""Smaller gene lists are not scored."""
PROTEASOME, NUCLEOSOME = "GO:0000502", "GO:0000786"


def gene_lists(result):
    """Each bicluster gives two lists: its rising and its mirrored members."""
    lists = (set(genes) for each in result for genes in (each.rising, each.falling))
    return [genes for genes in lists if len(genes) >= MIN_LIST]


def compendium(data, name):
    """The path of ecoli, staph or gasch, and its known gene sets by name."""
    [path] = data.glob(f"*/{name}_*x*.tsv*")
    lines = (data / "modules" / f"{name}.known.gmt").read_text().splitlines()
    return path, {cells[0]: set(cells[2:]) for cells in (line.split("\t") for line in lines)}


def cohort(data, name):
    """A cohort's matrix as a DataFrame, and its samples' table."""
    table = ordomics.read_matrix(data / "cohorts" / f"{name}.tsv.gz").to_frame()
    samples = pd.read_csv(data / "cohorts" / f"{name}.samples.tsv", sep="\t", dtype=str)
    return table, samples.set_index("sample").loc[table.columns]


def programmes_in(data, table, lists):
    """A list has a programme if it holds two thirds of its markers, among at most 500 genes."""
    found = []
    for line in (data / "cohorts" / "programmes.gmt").read_text().splitlines():
        name, _, *markers = line.split("\t")
        markers = set(table.index).intersection(markers)
        if any(
            len(each) <= 500 and 3 * len(each & markers) >= 2 * len(markers) > 0 for each in lists
        ):
            found.append(name)
    return found


def jaccard_table(ones, others):
    """The Jaccard index of each pair of sets, as ``ones`` x ``others``."""
    shared = np.array([len(one & other) for one in ones for other in others], float)
    shared = shared.reshape(len(ones), len(others))
    return shared / (np.add.outer([*map(len, ones)], [*map(len, others)]) - shared)


class ModuleScore(NamedTuple):
    """F, the number of known sets found, and the best Jaccard index of each known set."""

    f: float
    found: int
    best: dict[str, float]


def module_score(known, lists):
    """F is the harmonic mean of recovery and relevance. A set is found at Jaccard 1/3."""
    matches = jaccard_table(list(known.values()), lists)
    best = matches.max(axis=1, initial=0)
    f = harmonic_mean([best.mean(), matches.max(axis=0).mean()]) if lists else 0
    return ModuleScore(float(f), int((best >= 1 / 3).sum()), dict(zip(known, best, strict=True)))


def class_aucs(table, lists, labellings):
    """For each labelling and class: the best AUC against the rest, of any list's mean expression.

    A list may mark the class by being high or low in it. A missing cell gets its gene's mean.
    """
    centred = table.sub(table.mean(axis=1), axis=0).fillna(0)
    means = np.array([centred.loc[sorted(genes)].mean() for genes in lists])
    ranks = pd.DataFrame(means.reshape(-1, table.shape[1])).rank(axis=1).to_numpy()
    is_own = np.array([np.unique(labels)[:, None] == labels for labels in labellings])
    n_own = is_own.sum(axis=2, keepdims=True)
    aucs = (is_own @ ranks.T - n_own * (n_own + 1) / 2) / (n_own * (table.shape[1] - n_own))
    return np.maximum(aucs, 1 - aucs).max(axis=2, initial=0.5)


def share_with_partner(ones, others):
    """The share of these gene sets that have a Jaccard index of 0.5 with one of ``others``."""
    best = jaccard_table(ones, others).max(axis=1, initial=0)
    return float(np.mean(best >= 0.5)) if ones else np.nan


def class_matches(data, **options):
    """For each galactose class: the purity and share of the largest gene list that is 90% pure.

    Failing that, of the list that holds most of the class. Rising and mirrored rows count apart.
    """
    classes = pd.read_csv(data / "matrices" / "gal_classes.tsv", sep="\t")
    lists = gene_lists(ordomics.discover(matrix_path(data, "gal"), **options))
    matches = {}
    for name, genes in classes.groupby("class_name")["gene"]:
        hits = [(len(found.intersection(genes)), len(found)) for found in lists]
        scores = [(n_hits / size, n_hits / len(genes)) for n_hits, size in hits]
        matches[name] = max(scores, key=lambda score: (score[0] >= 0.9, score[1]))
    return matches


LABELLED = ["golub", "alon", "khan", "singh", "breast_vdx", "breast_nki", "breast_expo"]
MANY_CLASSES = ["khan", "su", "yeoh", "pomeroy"]
RAW = {"golub", "alon", "singh", "su", "yeoh", "pomeroy"}
COHORTS = [("vdx", "nki"), ("nki", "vdx"), ("vdx", "expo"), ("expo", "vdx")]


def labelled(data, name):
    """The matrix as a DataFrame, and its samples' table."""
    table = ordomics.read_matrix(data / "labelled" / f"{name}.tsv.gz").to_frame()
    labels = pd.read_csv(data / "labelled" / f"{name}.labels.tsv", sep="\t", dtype=str)
    return table, labels.set_index("sample").loc[table.columns]


def own_split(data, name, **recipe):
    table, labels = labelled(data, name)
    known, new = (labels["label"][labels["split"] == part] for part in ("train", "test"))
    model = ordomics.train(table[known.index], known, folds=0, report=False, **recipe)
    return ordomics.predict(model, table[new.index], labels=new, report=False)


def shared_cohorts(data):
    """The three breast cohorts on the genes that they share, values unadjusted."""
    sets = {name: labelled(data, f"breast_{name}") for name in ("vdx", "nki", "expo")}
    genes = sorted(set.intersection(*(set(table.index) for table, _ in sets.values())))
    return {name: (table.loc[genes], labels["label"]) for name, (table, labels) in sets.items()}


def class_left_out(data, name, quarter=3):
    """Each class is left out in turn, and so is every fourth sample of each other class.

    Returns the share of the left-out samples that is not accepted, and of the known that is.
    """
    table, labels = labelled(data, name)
    labels, refused, accepted = labels["label"], [], []
    for left_out in labels.unique():
        others = labels[labels != left_out]
        held = others.index[others.groupby(others).cumcount() % 4 == quarter]
        known = others.drop(held)
        model = ordomics.train(table[known.index], known, folds=0, report=False)
        calls = ordomics.predict(model, table, report=False).to_frame().set_index("sample")
        is_accepted = calls["status"] == "accepted"
        refused += list(~is_accepted[labels == left_out])
        accepted += list(is_accepted[held])
    return np.mean(refused), np.mean(accepted)


def negative_controls(table, labels, is_raw):
    """Tables with these genes that no model should accept, by kind."""
    random, logs = np.random.default_rng(0), np.log2(table.clip(lower=10)) if is_raw else table
    cells = table.to_numpy()
    shape = (len(table), 100)
    noise = [
        random.normal(size=shape),
        random.normal(np.nanmean(cells), np.nanstd(cells), shape),
        random.choice(cells.ravel(), shape),
    ]
    centred = [
        part.sub(part.mean(axis=1), axis=0)
        for form in ([table, logs] if is_raw else [table])
        for part in (form.loc[:, labels == name] for name in labels.unique())
        if part.shape[1] > 1
    ]
    negated = [-table, 40 - logs]
    return {
        "noise": pd.DataFrame(np.hstack(noise), table.index).add_prefix("s"),
        "negated": pd.concat(negated, axis=1, ignore_index=True).add_prefix("s"),
        "centred": pd.concat(centred, axis=1, ignore_index=True).add_prefix("s"),
    }


def gases_left_out(data):
    """Each gas, and in turn one replicate of all others, is left out of training.

    Returns the share of the gas's samples not accepted, and of the known held-out ones accepted.
    """
    table = pd.read_csv(data / "sensor" / "tables" / "suslick_tic_idlh.csv", index_col="sample")
    replicate, refused, accepted = table.groupby("label").cumcount(), [], []
    for turn, gas in enumerate(table["label"].unique()):
        is_own, is_held = table["label"] == gas, replicate == turn % 7
        model = ordomics.train_sensor(table[~is_own & ~is_held], folds=0, report=False)
        calls = ordomics.predict_sensor(model, table, report=False).to_frame()
        is_accepted = (calls["status"] == "accepted").to_numpy()
        refused += list(~is_accepted[is_own])
        accepted += list(is_accepted[is_held & ~is_own])
    return sum(refused) / len(refused), sum(accepted) / len(accepted)
