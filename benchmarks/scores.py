"""Switches, traits and preservation in real cohorts, and the time for a large simulated one."""

import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import ordomics
from benchmarks.cells import N_SEEDS
from benchmarks.measure import DATA
from ordomics.io.matrix import picked_annotations
from ordomics.results.traits import MAX_Q, TraitTest
from ordomics.scores.cohort import cohort_tests
from ordomics.scores.switches import upper_group
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study

CLASSES = {
    "cohorts/all_leukaemia": ["BT", "mol.biol", "sex"],
    "cohorts/crc_counts": ["gender"],
    "cohorts/lcl_counts": ["gender"],
    **{f"labelled/{name}": ["label"] for name in ("golub", "khan", "su", "yeoh")},
    "cells/facs": ["subpop"],
    "cells/ifnb": ["condition", "cell_type"],
}


@cache
def discovered(name: str, *, seed: int) -> ordomics.Biclusters:
    """The seed has no default, since the cache would take that call for another."""
    if name.startswith("cells/"):
        return ordomics.discover(DATA / f"{name}.h5ad", seed=seed)
    sheet = "labels" if name.startswith("labelled/") else "samples"
    return ordomics.discover(
        DATA / f"{name}.tsv.gz", samples=DATA / f"{name}.{sheet}.tsv", seed=seed
    )


def on_against_classes(name: str, heading: str, seed: int = 0) -> dict[str, float]:
    """For each class, the best Jaccard index of any bicluster's `on`, among labelled samples."""
    found = discovered(name, seed=seed)
    texts = found.matrix.sample_annotations[heading]
    # The leukaemias' stages, such as T2, begin with their lineage.
    labels = np.array([text[:1] for text in texts] if heading == "BT" else texts)
    ons = [np.isin(found.matrix.columns, each.on) & (labels != "") for each in found.scored]
    classes = {label: labels == label for label in sorted(set(labels.tolist()) - {""})}
    return {
        label: round(max(float((on & own).sum() / (on | own).sum()) for on in ons), 2)
        for label, own in classes.items()
    }


def programmes(found: ordomics.Biclusters) -> dict[str, ordomics.Bicluster]:
    """For each programme, the smallest bicluster that has two thirds of its markers."""
    holders = {}
    for line in (DATA / "cohorts/programmes.gmt").read_text().splitlines():
        name, _, *genes = line.split("\t")
        markers = set(genes).intersection(found.matrix.rows)
        own = [
            e for e in found.scored if 3 * len(markers.intersection(e.genes)) >= 2 * len(markers)
        ]
        if own:
            holders[name] = min(own, key=lambda each: len(each.genes))
    return holders


def switches() -> None:
    for name, headings in CLASSES.items():
        for heading in headings:
            # The pools of cells are drawn at random, so one run would show only its own luck.
            seeds = range(N_SEEDS if name.startswith("cells/") else 1)
            runs = pd.DataFrame([on_against_classes(name, heading, seed) for seed in seeds])
            print(name, heading, runs.agg(["median", "min", "max"]).T, sep="\n")
    for name in ("cohorts/breast_gse1992", "cohorts/crc_counts"):
        holders = programmes(discovered(name, seed=0))
        print(name, "on:", {key: len(each.on) for key, each in holders.items()})
    rng = np.random.default_rng(0)
    for draw in (rng.normal, rng.lognormal, rng.exponential, rng.uniform):
        shares = {
            n: float(np.mean([upper_group(draw(size=n)).any() for _ in range(1000)]))
            for n in (8, 15, 30, 120)
        }
        print(f"Switches among {draw.__name__} eigengenes, by samples:", shares)


def preserved(first: str, second: str) -> dict[str, bool]:
    found = discovered(f"cohorts/{first}", seed=0)
    result = ordomics.score(found, DATA / f"cohorts/{second}.tsv.gz")
    table = result.preservation().set_index("bicluster")
    holders = programmes(found)
    rows = table.loc[[each.id for each in holders.values()]].set_axis(list(holders))
    print(f"{first} in {second}: {(table['q'] <= MAX_Q).sum()} by q alone.", *result.run["summary"])
    print(rows[["coherence", "expected", "q", "preserved"]])
    return dict(rows["preserved"])


def labelled(name: str) -> tuple[Path, Path]:
    return DATA / f"labelled/{name}.tsv.gz", DATA / f"labelled/{name}.labels.tsv"


def best_test(found: ordomics.Biclusters, trait: str) -> TraitTest:
    return min((each for each in found.trait_tests if each.trait == trait), key=lambda t: t.p)


def transfer() -> ordomics.Biclusters:
    """The bicluster and its direction are chosen in the first cohort alone."""
    found = discovered("labelled/breast_vdx", seed=0)
    chosen = best_test(found, "label")
    print(f"breast_vdx: {len(found)} biclusters; chosen {chosen}")
    for name in ("breast_nki", "breast_expo"):
        matrix, labels = labelled(name)
        result = ordomics.score(found, matrix, samples=labels)
        label_of = dict(line.split("\t")[:2] for line in labels.read_text().splitlines())
        scores = result.eigengenes()[f"B{chosen.bicluster}"] * np.sign(chosen.effect)
        auc = roc_auc_score([label_of[each] == chosen.level for each in scores.index], scores)
        print(f"{name}: AUC {auc:.3f}.", *result.run["summary"])
    new, p, n_runs = ordomics.read_matrix(labelled("breast_nki")[0]), [], 0
    for seed in range(20):
        rows = tuple(np.random.default_rng(seed).permutation(new.rows).tolist())
        table = ordomics.score(found, replace(new, rows=rows), seed=seed).preservation()
        p += table["p"].dropna().tolist()
        n_runs += bool(table["preserved"].any())
    share = np.mean(np.array(p) <= 0.05)
    print(f"Shuffled ids: any preserved in {n_runs} of 20 runs; {share:.3f} of {len(p)} p <= 0.05")
    return found


def shuffled_traits(name: str, found: ordomics.Biclusters, n_runs: int) -> None:
    levels, rng = found.eigengenes().to_numpy(), np.random.default_rng(0)
    scored, n_with_finding = found.scored, 0
    for _ in range(n_runs):
        order = rng.permutation(len(levels)).tolist()
        shuffled = picked_annotations(found.matrix.sample_annotations, order)
        study = Study(replace(found.matrix, sample_annotations=shuffled), StudyOptions())
        tests = cohort_tests(scored, levels, study).traits
        n_with_finding += any(each.q <= MAX_Q for each in tests)
    print(f"{name}, shuffled traits: a finding in {n_with_finding} of {n_runs} runs")


def many_samples(found: ordomics.Biclusters, n_samples: int = 10_000) -> None:
    rng, genes = np.random.default_rng(0), found.matrix.rows
    traits = {
        "class": tuple(map("c{}".format, rng.integers(300, size=n_samples))),
        "number": tuple(map(str, rng.normal(size=n_samples))),
    }
    values, names = rng.normal(size=(len(genes), n_samples)), map("s{}".format, range(n_samples))
    matrix = ordomics.Matrix(values, genes, tuple(names), sample_annotations=traits)
    start = time.process_time()
    result = ordomics.score(found, matrix, threads=1)
    seconds = time.process_time() - start
    print(f"{result}, {len(genes):,} genes: {seconds:.1f} CPU seconds;", result.run["seconds"])


def main() -> None:
    switches()
    for second in ("breast_gse4335", "all_leukaemia"):
        preserved("breast_gse1992", second)
    shuffled_traits("breast_vdx", transfer(), 400)
    golub = discovered("labelled/golub", seed=0)
    print("golub:", best_test(golub, "label"), best_test(golub, "source"))
    shuffled_traits("golub", golub, 200)
    [matrix] = DATA.glob("modules/ecoli_3923x278.*")
    ecoli = ordomics.discover(matrix, samples=DATA / "modules/ecoli.samples.tsv")
    print("ecoli:", best_test(ecoli, "Growth Rate (1/hr)"))
    shuffled_traits("ecoli", ecoli, 40)
    many_samples(ecoli)


if __name__ == "__main__":
    main()
