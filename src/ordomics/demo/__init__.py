"""Real data that comes with the package. ``NOTICE`` gives its origin and licence."""

from pathlib import Path

LEUKAEMIA = Path(__file__).with_name("leukaemia.tsv.gz")
"""5,000 probes x 38 bone marrow samples (Golub et al. 1999)."""
LEUKAEMIA_LABELS = Path(__file__).with_name("leukaemia.labels.tsv")
"""Each sample's diagnosis: ``label`` is ALL or AML, and ``subtype`` is B-cell, T-cell or AML."""
LEUKAEMIA_GENES = Path(__file__).with_name("leukaemia.genes.tsv")
"""The gene symbols of 3,488 of the probes, for ``id_map``."""
