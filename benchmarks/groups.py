"""The group test beside PyDESeq2: ``uv run --group benchmarks python -m benchmarks.groups``."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, ordomics, print_header, print_row, process
from benchmarks.replicated import false_share, jaccards, simulate
from ordomics import discover

COUNTS = DATA / "modules" / "airway_counts.csv.gz"
SHEET = DATA / "modules" / "airway.samples.csv"
N_PLANTED_RUNS, N_NULL_RUNS = 10, 200

# PyDESeq2 is spared the rows that are all zero.
PYDESEQ2 = """
import sys
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats

counts, sheet = (pd.read_csv(path, index_col=0) for path in sys.argv[1:3])
counts = counts[counts.any(axis=1)].T
data = DeseqDataSet(counts=counts, metadata=sheet, design="~celltype + dex", n_cpus=1, quiet=True)
data.deseq2()
test = DeseqStats(data, contrast=["dex", "treated", "control"], n_cpus=1, quiet=True)
test.summary()
test.results_df.to_csv(sys.argv[3])
"""


def airway() -> None:
    with tempfile.TemporaryDirectory() as folder:
        out, table = Path(folder, "found"), Path(folder, "pydeseq2.csv")
        design = ["--samples", SHEET, "--group-by", "dex", "--block-by", "celltype"]
        own, _ = ordomics("discover", COUNTS, *design, "--threads", 1, out=out)
        peer = process(sys.executable, "-c", PYDESEQ2, COUNTS, SHEET, table)
        ours = pd.read_csv(out / "genes.tsv", sep="\t").gene
        padj = pd.read_csv(table, index_col=0).padj
    print_header("airway", "ordomics", "PyDESeq2")
    print_row(["Genes at 0.05", f"{len(ours):,}", f"{(padj <= 0.05).sum():,}"])
    print_row(["Processor seconds", *(f"{each.processor_seconds:.1f}" for each in (own, peer))])
    print(f"\nOf its genes at 0.01, ours at 0.05: {padj.index[padj <= 0.01].isin(ours).mean():.1%}")
    print(f"Of ours at 0.05, its at 0.1: {(padj.reindex(ours) <= 0.1).mean():.1%}")


def simulated() -> None:
    print_header("Dispersion", "Mean Jaccard index", "Share of false genes")
    for dispersion in (0.01, 0.03, 0.05, 0.1):
        scores = []
        for seed in range(N_PLANTED_RUNS):
            counts, samples, planted = simulate(seed, dispersion=dispersion)
            result = discover(counts, samples=samples, group_by="time")
            scores.append([np.mean(jaccards(result, planted)), false_share(result, planted)])
        jaccard, false = np.mean(scores, axis=0)
        print_row([dispersion, f"{jaccard:.2f}", f"{false:.1%}"])
    nulls = (simulate(seed, ()) for seed in range(N_NULL_RUNS))
    n_found = sum(len(discover(e.counts, samples=e.samples, group_by="time")) > 0 for e in nulls)
    print(f"\nWith no effect, {n_found} of {N_NULL_RUNS} runs report anything.")


if __name__ == "__main__":
    airway()
    simulated()
