"""Scores, traits and preservation in real cohorts, and the time for a large simulated one."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import ordomics
from benchmarks.measure import DATA
from ordomics.io.matrix import picked_annotations
from ordomics.results.traits import MAX_Q, TraitTest
from ordomics.scores.traits import associate


def labelled(name: str) -> tuple[Path, Path]:
    return DATA / f"labelled/{name}.tsv.gz", DATA / f"labelled/{name}.labels.tsv"


def best_test(found: ordomics.Biclusters, trait: str) -> TraitTest:
    return min((each for each in found.trait_tests if each.trait == trait), key=lambda t: t.p)


def transfer() -> ordomics.Biclusters:
    """The bicluster and its direction are chosen in the first cohort alone."""
    matrix, labels = labelled("breast_vdx")
    found = ordomics.discover(matrix, samples=labels)
    chosen = best_test(found, "label")
    print(f"breast_vdx: {len(found)} biclusters; chosen {chosen}")
    for name in ("breast_nki", "breast_expo"):
        matrix, labels = labelled(name)
        result = ordomics.score(found, matrix, samples=labels)
        label_of = dict(line.split("\t")[:2] for line in labels.read_text().splitlines())
        scores = result.scores()[f"B{chosen.bicluster}"] * np.sign(chosen.effect)
        auc = roc_auc_score([label_of[each] == chosen.level for each in scores.index], scores)
        print(f"{name}: AUC {auc:.3f}.", *result.run["summary"])
    new, p, n_runs = ordomics.read_matrix(labelled("breast_nki")[0]), [], 0
    for seed in range(20):
        rows = tuple(np.random.default_rng(seed).permutation(new.rows).tolist())
        table = ordomics.score(found, replace(new, rows=rows), seed=seed).preservation()
        p += table["p"].dropna().tolist()
        n_runs += bool((table["q"] <= MAX_Q).any())
    share = np.mean(np.array(p) <= 0.05)
    print(f"Shuffled ids: any preserved in {n_runs} of 20 runs; {share:.3f} of {len(p)} p <= 0.05")
    return found


def shuffled_traits(name: str, found: ordomics.Biclusters, n_runs: int) -> None:
    scores, rng = found.scores().to_numpy(), np.random.default_rng(0)
    ids, n_with_finding = [each.id for each in found.scored], 0
    for _ in range(n_runs):
        order = rng.permutation(len(scores)).tolist()
        tests = associate(ids, scores, picked_annotations(found.matrix.sample_annotations, order))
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
    shuffled_traits("breast_vdx", transfer(), 400)
    matrix, labels = labelled("golub")
    golub = ordomics.discover(matrix, samples=labels)
    print("golub:", best_test(golub, "label"), best_test(golub, "source"))
    shuffled_traits("golub", golub, 200)
    [matrix] = DATA.glob("modules/ecoli_3923x278.*")
    ecoli = ordomics.discover(matrix, samples=DATA / "modules/ecoli.samples.tsv")
    print("ecoli:", best_test(ecoli, "Growth Rate (1/hr)"))
    shuffled_traits("ecoli", ecoli, 40)
    many_samples(ecoli)


if __name__ == "__main__":
    main()
