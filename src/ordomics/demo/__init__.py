"""Real data that comes with the package. ``NOTICE`` gives its origin and licence."""

from pathlib import Path

LEUKAEMIA = Path(__file__).with_name("leukaemia.tsv.gz")
"""5,000 genes x 38 bone marrow samples (Golub et al. 1999)."""
LEUKAEMIA_LABELS = Path(__file__).with_name("leukaemia.labels.tsv")
