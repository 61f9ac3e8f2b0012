"""Enrichment beside goatools: ``uv run --group benchmarks python -m benchmarks.enrichment``."""

import contextlib
import gc
import gzip
import io
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measure import DATA, print_header, print_row, require, seconds, typical
from benchmarks.peers import load_goatools
from ordomics import enrich

OBO = DATA / "go" / "go-basic_2022-07-01.from-godb.obo.gz"
GAF = DATA / "go" / "gene_association.sgd.20220103.gaf.gz"
N_LISTS, N_TIMED = 1000, 20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        # goatools reads no gzip, so both get plain files.
        obo, gaf = Path(folder, "go.obo"), Path(folder, "go.gaf")
        for packed, plain in ((OBO, obo), (GAF, gaf)):
            plain.write_bytes(gzip.decompress(packed.read_bytes()))
        peer_load = typical(lambda: seconds(lambda: load_goatools(obo, gaf)))
        study = load_goatools(obo, gaf)
        genes, random = sorted(study.pop), np.random.default_rng(0)
        lists = [random.choice(genes, 50, replace=False).tolist() for _ in range(N_LISTS)]
        start = time.perf_counter()
        records = [study.run_study(each, prt=None) for each in lists[:N_TIMED]]
        peer_test = (time.perf_counter() - start) * N_LISTS / N_TIMED
        gc.freeze()  # Or our time would include the collector's walks over goatools' objects.
        files = {"ontology": obo, "annotations": gaf, "background": genes, "report": False}
        runs = [enrich(lists, **files).run["seconds"] for _ in range(3)]
        ours = {each.term: (each.hits, each.term_size) for each in enrich(lists[0], fdr=1, **files)}
    require(ours == {each.GO: (each.study_count, each.pop_count) for each in records[0]}, "counts")
    print_header("Step", "ordomics", "goatools", "Ratio")
    for step, own, peer in (
        ("Loading, with no cache", median(run["read"] for run in runs), peer_load),
        (f"{N_LISTS:,} lists of 50 genes", median(run["test"] for run in runs), peer_test),
    ):
        print_row([step, f"{own:.2f} s", f"{peer:.1f} s", f"{peer / own:.1f}x"])


if __name__ == "__main__":
    main()
