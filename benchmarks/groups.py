"""The group test beside its peers: ``uv run --group benchmarks python -m benchmarks.groups``.

Name parts (airway, simulated, limma, nulls, orders) to run only those. limma needs R, with limma
and edgeR.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, ordomics, print_header, print_row, process
from benchmarks.null_groups import KINDS, null_experiment
from benchmarks.replicated import false_share, jaccards, simulate
from benchmarks.studies import run_r
from ordomics import InputError, discover, read_matrix

COUNTS = DATA / "modules" / "airway_counts.csv.gz"
SHEET = DATA / "modules" / "airway.samples.csv"
EXPERIMENTS = DATA / "experiments"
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


LIMMA = """
suppressMessages(library(edgeR))
x <- as.matrix(read.csv("x.csv", row.names = 1)); s <- read.csv("s.csv")
s$group <- factor(s$group, unique(s$group))
design <- model.matrix(reformulate(c("group", "block"[!is.null(s$block)])), s)
if (max(x) < 1e8) {
  y <- DGEList(x)[filterByExpr(x, group = s$group), , keep.lib.sizes = FALSE]
  fit <- eBayes(lmFit(voom(calcNormFactors(y), design), design))
} else {
  x <- log2(x); x <- t(t(x) - apply(x - rowMeans(x), 2, median))
  fit <- eBayes(lmFit(x, design), trend = TRUE)
}
for (k in 2:nlevels(s$group))
  cat(rbind(k, rownames(fit), fit$coefficients[, k], p.adjust(fit$p.value[, k], "BH")), "")
"""


def _experiment(name: str, group: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    sheet = pd.read_csv(EXPERIMENTS / f"{name}.samples.tsv", sep="\t", index_col=0)
    return read_matrix(EXPERIMENTS / f"{name}.tsv.gz").to_frame(), sheet.assign(group=sheet[group])


def limma() -> None:
    """Each contrast beside limma's, with the share of each list that the other has too."""
    sheet = pd.read_csv(SHEET, index_col=0).rename(columns={"dex": "group", "celltype": "block"})
    proteins, baits = _experiment("ubi", "condition")
    studies = {
        "airway": (read_matrix(COUNTS).to_frame(), sheet),
        "fission": _experiment("fission", "combo"),
        "ubi, complete rows": (proteins[(proteins > 0).all(axis=1)], baits),
    }
    print_header("Study", "Contrast", "Correlation", "Ours", "limma's", "Of ours", "Of limma's")
    for name, (values, sheet) in studies.items():
        sheet = sheet.filter(["group", "block"]).loc[values.columns]
        values = values.set_axis([f"g{number}" for number in range(len(values))])
        found = discover(values, samples=sheet, group_by="group", block_by=list(sheet)[1:])
        lines = pd.DataFrame(np.reshape(run_r(LIMMA, x=values, s=sheet), (-1, 4))).set_index(1)
        names = sheet.group.unique()
        for number, theirs in lines.astype(float).groupby(0):
            contrast = f"{names[int(number) - 1]} vs {names[0]}"
            ours = found.contrasts().query("contrast == @contrast").set_index("gene")
            a, b = set(ours.index[ours.q <= 0.05]), set(theirs.index[theirs[3] <= 0.05])
            shares = (f"{len(a & b) / len(each):.0%}" if each else "" for each in (a, b))
            correlation = ours.log2_fold_change.corr(theirs[2])
            print_row([name, contrast, f"{correlation:.4f}", len(a), len(b), *shares])


def nulls(n_runs: int = 100) -> None:
    print_header("Nothing differs, but for", "Questions", "Runs with a gene, after evening out")
    for kind in KINDS:
        n_asked = n_found = 0
        for seed in range(n_runs):
            values, sheet = null_experiment(kind, seed)
            try:
                found = discover(values, samples=sheet, group_by="group")
            except InputError:
                n_asked += 1
                found = discover(values, samples=sheet, group_by="group", normalize="counts")
            n_found += len(found) > 0
        print_row([kind, n_asked, f"{n_found} of {n_runs}"])


def orders() -> None:
    values, sheet = _experiment("ubi", "condition")
    found = {
        gene for each in discover(values, samples=sheet, group_by="group") for gene in each.genes
    }
    is_on = (values.filter(like="Ctrl") == 0).all(axis=1) & values.filter(regex="Ubi[46]").all(
        axis=1
    )
    print(f"\nubi: {len(found & set(values.index[is_on]))} of {is_on.sum()} on/off proteins")
    values, sheet = _experiment("fission", "combo")
    found, n_parting = discover(values, samples=sheet, group_by="group"), 0
    for each in found:
        levels = sheet.group.map(dict(zip(each.conditions, each.levels, strict=True)))
        n_parting += len(each.genes) * (levels.groupby(sheet.time).nunique().max() > 1)
    print(f"fission: {len(found)} orders; {n_parting} genes in those that part the strains")
    found = discover(values, samples=sheet, group_by="time", only="strain=wt")
    induced = set(found.contrasts().query("log2_fold_change > 2 and q <= 0.05").gene)
    roots = []
    for each in found:
        n_induced = len(induced & set(each.genes))
        while each.parent:
            each = found.get(each.parent)
        roots += [each.id] * n_induced
    n_top = (pd.Series(roots).value_counts().cumsum() < 0.8 * len(induced)).sum() + 1
    print(f"Wild type: {n_top} top orders hold four fifths of {len(induced)} induced genes")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["airway", "simulated", "limma", "nulls", "orders"]:
        globals()[part]()
