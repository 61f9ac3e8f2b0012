"""WGCNA (Langfelder and Horvath 2008) as a peer. It needs R and Debian's r-cran-wgcna."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import Usage, process

_SCRIPT = """
paths <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(WGCNA))
values <- t(as.matrix(read.delim(paths[1], header = FALSE)))
writeLines(blockwiseModules(values)$colors, paths[2])
"""


def wgcna_modules(table: pd.DataFrame) -> tuple[list[set[str]], Usage]:
    """The modules of ``blockwiseModules`` with its defaults. Grey is no module."""
    with tempfile.TemporaryDirectory() as folder:
        script, values, colours = (Path(folder, name) for name in ("run.R", "in.tsv", "out.txt"))
        script.write_text(_SCRIPT)
        table.to_csv(values, sep="\t", header=False, index=False)
        usage = process("Rscript", script, values, colours)
        modules = pd.Series(table.index).groupby(colours.read_text().split())
    return [set(genes) for colour, genes in modules if colour != "grey"], usage
