"""Subjects, batches and survival: ``uv run python -m benchmarks.studies [PART]...``.

The parts are designs, traits and survival. The first and the last need R, with limma, statmod and
survival.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ordomics
from benchmarks.measure import DATA, print_header, print_row, seconds
from ordomics.scores.survival import fit_survival
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study


def _sheet(groups, repeats=1, **columns) -> pd.DataFrame:
    table = pd.DataFrame({"group": list(groups)} | {k: list(v) for k, v in columns.items()})
    table = table.loc[table.index.repeat(repeats)]
    return table.set_axis(pd.Index([f"s{n}" for n in range(len(table))], name="sample"))


DESIGNS = {
    "6 donors, 3 samples each": _sheet("aaabbb", 3, donor="ABCDEF"),
    "8 donors, 1 to 6 samples each": _sheet("aaaabbbb", [1, 2, 6, 3, 5, 1, 2, 4], donor="ABCDEFGH"),
    "4 donors in both groups, 3 samples each": _sheet("ab" * 4, 3, donor="AABBCCDD"),
    "10 donors, 4 of them in both groups": _sheet("abababab" + "aaabbb", donor="AABBCCDDEFGHIJ"),
    "8 donors of 2 kinds, at 2 times": _sheet("ac" * 4 + "bd" * 4, donor="AABBCCDDEEFFGGHH"),
    "An uneven batch": _sheet("aaaaaabbbbbb", batch="AAAAABABBBBB"),
    "Donors and an uneven batch": _sheet("aaaaabbbbb", 2, donor="ABCDEFGHIJ", batch="AAAABABBBB"),
    "Each sample twice": _sheet("aaabbb", 2, copy_of="ABCDEF"),
    "6 donors, 100 cells each": _sheet("aaabbb", 100, donor="ABCDEF"),
    "4 donors in both groups, 80 cells each": _sheet("ab" * 4, 80, donor="AABBCCDD"),
}


def simulate(
    sheet: pd.DataFrame, seed: int, n_changed: int = 0, n_genes: int = 1500
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulated counts and their sheet. The first ``n_changed`` genes change threefold in b.

    Genes differ in how much they vary between donors, between batches, and in a donor's response.
    """
    random, are_cells = np.random.default_rng(seed), len(sheet) > 300
    logs = np.zeros((n_genes, len(sheet)))
    for columns, size in ((["donor"], 0.3), (["donor", "group"], 0.15), (["batch"], 0.5)):
        if set(columns) <= set(sheet):
            codes = sheet.groupby(columns).ngroup().to_numpy()
            spreads = size * random.lognormal(0, 0.6, (n_genes, 1))
            logs += spreads * random.normal(size=(n_genes, codes.max() + 1))[:, codes]
    logs[:n_changed] += random.choice([-1.6, 1.6], (n_changed, 1)) * (sheet.group == "b").to_numpy()
    means = np.exp(random.normal(-1.2 if are_cells else 5, 1.2, (n_genes, 1)))
    means = means * 2**logs * random.lognormal(0, 0.3, len(sheet))
    shapes = (3 if are_cells else 30) * random.lognormal(0, 0.5, (n_genes, 1))
    counts = random.poisson(random.gamma(shapes, means / shapes))
    if "copy_of" in sheet:
        counts, sheet = counts[:, np.arange(len(sheet)) // 2 * 2], sheet.drop(columns="copy_of")
    return pd.DataFrame(counts, [f"g{n}" for n in range(n_genes)], sheet.index), sheet


def found_genes(counts: pd.DataFrame, sheet: pd.DataFrame, **options) -> set[str]:
    result = ordomics.discover(counts, samples=sheet, group_by="group", **options)
    return {gene for each in result for gene in each.genes}


_LIMMA = """
suppressMessages(library(limma))
x <- as.matrix(read.csv("x.csv", row.names = 1)); s <- read.csv("s.csv", stringsAsFactors = TRUE)
paired <- !is.null(s$donor) && anyDuplicated(s$donor)
fixed <- paired && all(table(s$donor, s$group) == 1)
design <- model.matrix(reformulate(c("group", "batch"[!is.null(s$batch)], "donor"[fixed])), s)
x <- x[rowSums(x >= 10) >= min(table(s$group)), ]
v <- voom(x, design)
fit <- if (paired && !fixed) {
  lmFit(v, design, block = s$donor,
        correlation = duplicateCorrelation(v, design, block = s$donor)$consensus)
} else lmFit(v, design)
top <- topTable(eBayes(fit), grep("^group", colnames(design)), Inf)
writeLines(rownames(top)[top$adj.P.Val <= 0.05])
"""


def run_r(script: str, **tables: pd.DataFrame) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder) / f"{name}.csv")
        return subprocess.check_output(["Rscript", "-e", script], cwd=folder, text=True).split()


def limma_genes(counts: pd.DataFrame, sheet: pd.DataFrame) -> set[str]:
    """limma-voom on each donor's sum in each group, told the right design."""
    counts = counts.T.drop_duplicates().T
    sheet = sheet.loc[counts.columns]
    units = sheet.groupby(["donor", "group"]).ngroup() if "donor" in sheet else sheet.index
    return set(run_r(_LIMMA, x=counts.T.groupby(units).sum().T, s=sheet.groupby(units).first()))


def designs(n_null: int = 100, n_real: int = 5) -> None:
    print_header("Design", "Null runs with a gene", "Real genes found", "limma", "False", "limma")
    real = {f"g{n}" for n in range(150)}
    for name, design in DESIGNS.items():
        n_false = sum(bool(found_genes(*simulate(design, seed))) for seed in range(n_null))
        studies = [simulate(design, 1000 + seed, len(real)) for seed in range(n_real)]
        lists = [[tool(*study) for study in studies] for tool in (found_genes, limma_genes)]
        power = [np.mean([len(each & real) / len(real) for each in own]) for own in lists]
        false = [sum(len(e - real) for e in own) / max(sum(map(len, own)), 1) for own in lists]
        shares = [*(f"{each:.0%}" for each in power), *(f"{each:.1%}" for each in false)]
        print_row([name, f"{n_false} of {n_null}", *shares])


def traits(n_runs: int = 200) -> None:
    """Real modules of real cells, against a coin that is tossed for each donor or each sample."""
    from ordomics.scores.cohort import cohort_tests

    print_header("Cells", "Coin for each", "Runs with a finding", "With `--subject none`")
    for name, unit in (("kang_mono_sham", "donor"), ("kang_mono_thinned", "sample")):
        found = ordomics.discover(DATA / "cells" / f"{name}.h5ad")
        matrix, levels = found.matrix, found.eigengenes().to_numpy()
        codes = np.unique(matrix.sample_annotations[unit], return_inverse=True)[1]
        counts = [0, 0]
        for seed in range(n_runs):
            coin = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % 2
            columns = {"donor": matrix.sample_annotations["donor"], "coin": tuple(map(str, coin))}
            tossed = ordomics.Matrix(
                matrix.data, matrix.rows, matrix.columns, None, (), {}, {}, columns
            )
            for at, subject in enumerate((None, "none")):
                study = Study(tossed, StudyOptions(subject), are_cells=True)
                tests = cohort_tests(found.scored, levels, study).traits
                counts[at] += any(each.q <= 0.05 for each in tests if each.trait == "coin")
        print_row([name, unit, *(f"{count} of {n_runs}" for count in counts)])


_COXPH = """
library(survival)
d <- read.csv("d.csv")
seconds <- system.time(for (b in grep("^B[0-9]", names(d), value = TRUE))
  cat(summary(coxph(reformulate(c(b, {terms}), "Surv(time, event)"), d))$conf.int[1, -2], ""))
cat(seconds[["elapsed"]])
"""


def survival(n_shuffles: int = 100) -> None:
    print_header("Cohort", "Allowing for", "Models", "Largest gap to coxph", "Faster", "Shuffled")
    for name, blocks in (("breast_gse1992", ["age:number", "grade"]), ("crc_counts", ["gender"])):
        stem = DATA / "cohorts" / name
        sheet = pd.read_csv(f"{stem}.samples.tsv", sep="\t", index_col=0, na_values="missing")
        found = ordomics.discover(f"{stem}.tsv.gz", samples=sheet)
        levels = found.eigengenes()[[f"B{number}" for number in found.survival().bicluster]]
        ids = list(range(levels.shape[1]))
        for block_by in ([], blocks):
            study = Study(found.matrix, StudyOptions(block_by=tuple(block_by)))
            outcome, values = study.outcome, levels.to_numpy()
            ours = np.array(fit_survival(ids, values, study, outcome)[0].ratios)[:, 1:4]
            terms = [e.split(":")[0] if ":" in e else f"factor({e})" for e in block_by]
            script = _COXPH.replace("{terms}", ", ".join(map(repr, terms)) or "NULL")
            *theirs, their_time = map(float, run_r(script, d=levels.join(sheet)))
            gap = np.abs(ours.ravel() / theirs - 1).max()
            ratio = their_time / seconds(lambda: fit_survival(ids, values, study, outcome))  # noqa: B023
            n_found = 0
            for seed in range(n_shuffles):
                shuffled = np.random.default_rng(seed).permutation(values)
                n_found += (
                    min(e.q for e in fit_survival(ids, shuffled, study, outcome)[0].ratios) <= 0.05
                )
            allowed = ", ".join(block_by) or "nothing"
            print_row(
                [
                    name,
                    allowed,
                    len(ids),
                    f"{gap:.0e}",
                    f"{ratio:.1f}x",
                    f"{n_found} of {n_shuffles}",
                ]
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["designs", "traits", "survival"]:
        globals()[part]()
