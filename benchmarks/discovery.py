"""How well, and how fast, ``discover`` finds: ``uv run python -m benchmarks.discovery``.

Name parts (programmes, modules, classes, blur, paper, planted, noise, stability, scale, large) to
run only those. ``programmes`` needs R with WGCNA. ``discover`` and WGCNA always have their
defaults, while the other peers get the best setting of a small grid for each matrix.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from benchmarks.measure import DATA, Usage, ordomics, print_header, print_row
from benchmarks.reference import (
    MIN_LIST,
    NUCLEOSOME,
    PROTEASOME,
    class_aucs,
    class_matches,
    cohort,
    compendium,
    gene_lists,
    jaccard_table,
    labelled,
    matrix_path,
    module_score,
    planted_sets,
    programmes_in,
    share_with_partner,
)
from benchmarks.simulated import NOISE, plant, recovery_and_relevance, with_modules
from benchmarks.wgcna import wgcna_modules
from ordomics import discover, enrich, read_matrix

COMPENDIA = ["ecoli", "staph", "gasch"]
COHORTS = ["golub", "khan", "breast_vdx", "su", "yeoh"]
RAW_COHORTS = {"golub", "su", "yeoh"}
NOISE_FILES = [
    DATA.parent / "cases" / "discovery" / f"{name}.tsv.gz"
    for name in ("zvoom", "floorz", "paired", "null_donors")
]
CYTOSOLIC_RIBOSOME = "GO:0022626"

Lists = list[set[str]]
Settings = Iterator[tuple[str, Lists]]
"""The name of each setting of a tool, with the gene lists that it gives."""


def ours(table: pd.DataFrame, seed: int = 0) -> Settings:
    yield "defaults", gene_lists(discover(table, seed=seed))


def fast_ica(table: pd.DataFrame, seed: int = 0) -> Settings:
    """Each tail of a component, beyond so many standard deviations, is a list."""
    centred = _centred(table)
    for count in sorted({min(count, table.shape[1] - 1) for count in (10, 25, 50, 100)}):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            weights = FastICA(count, max_iter=500, random_state=seed).fit_transform(centred).T
        for cut in (2, 3, 4, 5, 6, 8):
            tails = np.vstack([weights > cut, weights < -cut])
            yield f"{count} components, tails past {cut}", _lists(table, tails)


def average_linkage(table: pd.DataFrame, seed: int = 0) -> Settings:
    """The tree on correlation is cut by count or by height. It draws nothing at random."""
    table = table[table.max(axis=1) > table.min(axis=1)]
    tree = linkage(_centred(table), "average", "correlation")
    cuts = {f"{n} clusters": fcluster(tree, n, "maxclust") for n in (10, 30, 100, 300, 1000)}
    for correlation in (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95):
        cuts[f"correlation {correlation}"] = fcluster(tree, 1 - correlation, "distance")
    for name, labels in cuts.items():
        yield name, _lists(table, labels == np.unique(labels)[:, None])


TOOLS = {"ordomics": ours, "FastICA": fast_ica, "Average linkage": average_linkage}


def _centred(table: pd.DataFrame) -> np.ndarray:
    """The peers take no missing cell, so it gets its gene's mean."""
    return table.sub(table.mean(axis=1), axis=0).fillna(0).to_numpy()


def _lists(table: pd.DataFrame, memberships: np.ndarray) -> Lists:
    return [set(table.index[line]) for line in memberships if line.sum() >= MIN_LIST]


def _best_on_known(
    settings: list[tuple[str, Lists]], known: dict[str, set[str]]
) -> tuple[str, Lists]:
    return max(settings, key=lambda setting: module_score(known, setting[1]).f)


def programmes(n_draws: int = 3) -> None:
    """The peers get counts as log2(CPM + 1). A fifth of the genes is left out at random."""
    print_header("Cohort", "Tool", "Lists", "Programmes", "Which", "Processor time")
    for name in ("breast_gse1992", "breast_gse4335", "crc_counts"):
        table, _ = cohort(DATA, name)
        logs = np.log2(1e6 * table / table.sum() + 1) if name.endswith("counts") else table

        def show(tool: str, lists: Lists, seconds: float, genes=table, name=name) -> None:
            found = programmes_in(DATA, genes, lists)
            print_row([name, tool, len(lists), len(found), ", ".join(found), f"{seconds:.0f} s"])

        for draw in range(-1, n_draws):
            part = table if draw < 0 else table.sample(frac=0.8, random_state=draw)
            start, result = time.process_time(), discover(part)
            seconds = time.process_time() - start
            show("ordomics" + ", a fifth left out" * (draw >= 0), gene_lists(result), seconds, part)
            if draw < 0:
                show("ordomics, top 100", gene_lists(result.best(100)), seconds)
        lists, usage = wgcna_modules(logs)
        show("WGCNA", lists, usage.processor_seconds)
        start, settings = time.process_time(), list(fast_ica(logs))
        setting, lists = max(settings, key=lambda each: len(programmes_in(DATA, table, each[1])))
        show(f"FastICA, {setting}", lists, time.process_time() - start)


def modules() -> None:
    names = ["Lists", "F", "Known sets found", "Proteasome", "Nucleosome"]
    print_header("Matrix", "Tool", "Best setting", *names, "Processor time of all settings")
    for name in COMPENDIA:
        path, known = compendium(DATA, name)
        table = read_matrix(path).to_frame()
        for tool, run in TOOLS.items():
            start = time.process_time()
            settings = list(run(table))
            seconds = f"{time.process_time() - start:.0f} s"
            setting, lists = _best_on_known(settings, known)
            f, found, best = module_score(known, lists)
            named = [
                f"{best[term]:.2f}" if term in best else "" for term in (PROTEASOME, NUCLEOSOME)
            ]
            found = f"{found} of {len(known)}"
            print_row([name, tool, setting, len(lists), f"{f:.3f}", found, *named, seconds])
        lists = gene_lists(discover(table, top=100))
        f, found, _ = module_score(known, lists)
        print_row([name, "ordomics", "top 100", len(lists), f"{f:.3f}", found, "", "", ""])


def classes() -> None:
    """Taking the best list flatters, so shuffled labels get the same choice of list and setting."""
    print_header("Cohort", "Tool", "Best setting", "Lists", "Mean AUC", "Lowest", "Shuffled labels")
    means: dict[str, list[tuple[float, float]]] = {tool: [] for tool in TOOLS}
    for name in COHORTS:
        table, samples = labelled(DATA, name)
        table = np.log2(table.clip(lower=10)) if name in RAW_COHORTS else table
        random, labels = np.random.default_rng(0), samples["label"].to_numpy()
        labellings = [labels, *(random.permutation(labels) for _ in range(20))]
        for tool, run in TOOLS.items():
            settings = list(run(table))
            aucs = np.array([class_aucs(table, lists, labellings) for _, lists in settings])
            best = aucs[:, 0].mean(axis=1).argmax()
            real, shuffled = aucs[best, 0], aucs[:, 1:].mean(axis=2).max(axis=0).mean()
            means[tool].append((real.mean(), shuffled))
            cells = [f"{each:.3f}" for each in (real.mean(), real.min(), shuffled)]
            print_row([name, tool, settings[best][0], len(settings[best][1]), *cells])
    for tool, lines in means.items():
        real, shuffled = np.mean(lines, axis=0)
        print_row(["Mean of the cohorts", tool, "", "", f"{real:.3f}", "", f"{shuffled:.3f}"])


def blur(n_seeds: int = 3) -> None:
    """The peers choose no conditions, so the last columns give the recovery of the genes alone.

    There every tool lists a block's mirrored quarter apart, so none can pass about 0.75.
    """
    on_genes = [f"{tool}, genes only" for tool in TOOLS]
    print_header("Blocks", "Noise", "Recovery", "Relevance", *on_genes)
    for block in [(80, 8), (25, 15), (10, 30)]:
        for level in (0, 0.1, 0.2, 0.4):
            scores = np.mean([_blurred(block, level, seed) for seed in range(n_seeds)], axis=0)
            print_row(["{} x {}".format(*block), level, *(f"{each:.2f}" for each in scores)])


def _blurred(block: tuple[int, int], level: float, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    values = random.normal(size=(500, 60))
    truth = plant(random, values, [block] * 3, noise=level, mirrored=0.25)
    result, table = discover(values), pd.DataFrame(values).rename(index=str)

    def recovery(lists: Lists) -> float:
        return jaccard_table([genes for genes, _ in truth], lists).max(axis=1, initial=0).mean()

    peers = [max(recovery(lists) for _, lists in run(table)) for run in (fast_ica, average_linkage)]
    return [*recovery_and_relevance(truth, result), recovery(gene_lists(result)), *peers]


def paper(n_seeds: int = 10) -> None:
    ontology = DATA / "go" / "go-basic_2022-07-01.from-godb.obo.gz"
    annotations = DATA / "go" / "gene_association.sgd.20220103.gaf.gz"
    print_header("Seed", "Biclusters of gal", "p of the cytosolic ribosome")
    for seed in range(n_seeds):
        result = discover(matrix_path(DATA, "gal"), seed=seed)
        terms = enrich(result, ontology=ontology, annotations=annotations, report=False)
        p = min((each.p for each in terms if each.term == CYTOSOLIC_RIBOSOME), default=1)
        print_row([seed, len(result), f"{p:.1e}"])
    print_header("Galactose class", "Purity", "Share of the class")
    for name, (purity, share) in class_matches(DATA).items():
        print_row([name, f"{purity:.0%}", f"{share:.0%}"])


def planted() -> None:
    lines = []
    for path, truth in planted_sets(DATA):
        if "typeIII" not in path.name:
            result = discover(path, threads=1)
            lines.append([*recovery_and_relevance(truth, result), result.run["seconds"]["search"]])
    peers = pd.read_csv(DATA / "planted" / "peers.tsv", sep="\t")
    peers = peers[~peers["set"].str.contains("typeIII")].drop(columns="set").groupby("peer")
    tools = {"ordomics": np.array(lines)} | {name: t.to_numpy()[:, 1:] for name, t in peers}
    print_header("Tool", "Recovery", "Relevance", "Lowest of either", "Seconds in all")
    for name, table in tools.items():
        means = [f"{each:.3f}" for each in table[:, :2].mean(axis=0)]
        print_row([name, *means, f"{table[:, :2].min():.2f}", f"{table[:, 2].sum():.1f}"])


def noise(sizes=((600, 24, 20), (10_000, 12, 5)), n_seeds: int = 20) -> None:
    """The cells count the runs that report anything. A size is rows, columns and runs."""
    print_header("Simulated noise", *("{:,} x {}, of {}".format(*size) for size in sizes))
    for kind, draw in NOISE.items():
        counts = [
            sum(
                len(discover(draw(np.random.default_rng([1, run]), (n_rows, n_cols)), seed=run)) > 0
                for run in range(n_runs)
            )
            for n_rows, n_cols, n_runs in sizes
        ]
        print_row([kind, *counts])
    print_header("File of simulated noise", f"Of {n_seeds} seeds")
    for path in NOISE_FILES:
        print_row([path.name, sum(len(discover(path, seed=seed)) > 0 for seed in range(n_seeds))])


def stability() -> None:
    """A partner shares half the genes (Jaccard). Each peer keeps its best setting of `modules`."""
    print_header("Matrix", "Tool", "Found", "With a partner: another seed", "A tenth left out")
    for name in COMPENDIA:
        path, known = compendium(DATA, name)
        table = read_matrix(path).to_frame()
        kept = np.random.default_rng(0).permutation(table.shape[1])[table.shape[1] // 10 :]
        runs = [(table, 0), (table, 1), (table.iloc[:, np.sort(kept)], 0)]
        found = {
            "ordomics": [[set(each.genes) for each in discover(t, seed=seed)] for t, seed in runs]
        }
        for tool in ("FastICA", "Average linkage"):
            grids = [list(TOOLS[tool](*run)) for run in runs]
            best = grids[0].index(_best_on_known(grids[0], known))
            found[tool] = [grid[min(best, len(grid) - 1)][1] for grid in grids]
        for tool, (first, *others) in found.items():
            shares = [f"{share_with_partner(first, other):.0%}" for other in others]
            print_row([name, tool, len(first), *shares])


def _command(matrix: Path, folder: Path) -> tuple[Usage, int]:
    """Run the whole command, and count its biclusters."""
    usage, run = ordomics("discover", matrix, out=folder / "out")
    return usage, run["n_biclusters"]


def _simulated(folder: Path, n_rows: int, n_cols: int) -> Path:
    path = folder / f"simulated_{n_rows}x{n_cols}.parquet"
    table = pd.DataFrame(with_modules(np.random.default_rng(0), (n_rows, n_cols)))
    table.add_prefix("s").add_prefix("g", axis=0).rename_axis("gene").to_parquet(path)
    return path


def scale(shapes=((2000, 200), (20_000, 200))) -> None:
    names = ["Processor time", "Times the first", "Whole command", "Peak memory"]
    print_header("Simulated matrix", "Biclusters", *names)
    with tempfile.TemporaryDirectory() as name:
        folder, times = Path(name), []
        _command(_simulated(folder, 300, 20), folder)  # Compiling is not to be timed.
        for shape in shapes:
            usage, count = _command(_simulated(folder, *shape), folder)
            times.append(usage.processor_seconds)
            cells = [f"{times[-1]:.1f} s", f"{times[-1] / times[0]:.1f}", f"{usage.seconds:.1f} s"]
            print_row(["{:,} x {:,}".format(*shape), count, *cells, f"{usage.megabytes:.0f} MB"])


def large() -> None:
    scale([(20_000, 2000)])


def main() -> None:
    every = programmes, modules, classes, blur, paper, planted, noise, stability, scale, large
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}. Choose from {', '.join(parts)}.")
    for name in given.parts:
        parts[name]()


if __name__ == "__main__":
    main()
