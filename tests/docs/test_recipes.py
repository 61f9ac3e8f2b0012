"""The manual's recipe reads our tables back whole in R."""

import os
import shutil
import subprocess

import pytest

from ordomics.io.tsv import write_tsv
from tests.docs.pages import DOCS, fenced_blocks

NAMES = ["TP53", "IFN\u03b3", "NA", "007", "+Dox1", "'-x", "5'UTR", 'a"b', "#1", "T", "last"]
PRINT = """
for (each in list(genes$gene, levels$sample, names(genes), unlist(sets)))
  writeLines(paste(each, collapse = "|"), useBytes = TRUE)
cat(sum(levels$B1, na.rm = TRUE), sum(is.na(levels$B1)), sum(levels$sample == "+Dox1"), "\\n")
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_r_reads_every_name(tmp_path, locale):
    (found := tmp_path / "found").mkdir()
    header = ["bicluster", "gene", "direction"]
    write_tsv(found / "genes.tsv", header, [[1, name, "rising"] for name in NAMES])
    levels = zip(NAMES, [None, *[-0.5] * 10], strict=True)
    write_tsv(found / "eigengenes.tsv", ["sample", "B1"], levels)
    (recipe,) = (code for kind, code in fenced_blocks(DOCS / "recipes.md") if kind == "r")
    (tmp_path / "recipe.R").write_text("options(warn = 2)\n" + recipe + PRINT)
    environment = os.environ | {"LC_ALL": locale}
    printed = subprocess.check_output(["Rscript", "recipe.R"], cwd=tmp_path, env=environment)
    names = "|".join(NAMES)
    assert printed.decode().splitlines() == [names, names, "|".join(header), names, "-5 1 1 "]
