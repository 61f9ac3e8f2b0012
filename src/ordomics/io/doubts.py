"""Signs that what was read as samples is something else."""

import re
from collections.abc import Sequence

from ordomics.errors import InputError
from ordomics.io.names import listed

# As Salmon, kallisto, RSEM, StringTie and the GDC head them.
_QUANTITY = re.compile(
    r"tpm|fpkm|numreads|est_counts|expected_count|(tpm_|fpkm_|fpkm_uq_)?unstranded"
    r"|stranded_(first|second)",
    re.IGNORECASE,
)
# Not set aside: "Total" is also a fraction of RNA, and "SD" a medium.
_SUMMARY = re.compile(
    r"^(total|sum|mean|average|median|sd|stdev|variance)$"
    r"|(?<![a-z])(p[ ._-]?val(ue)?|padj|fdr|basemean|lfcse)(?![a-z])",
    re.IGNORECASE,
)
_MANY_SAMPLES = 500
_SAMPLES_PER_GENE = 5


def refuse_one_sample(samples: Sequence[str], origin: str) -> None:
    quantities = [name for name in samples if _QUANTITY.fullmatch(name)]
    if len(quantities) > 1:
        raise InputError(
            f"{origin} has several measures of one sample, {listed(quantities)}, where a matrix "
            "has a column for each sample. Join one measure from each sample's file into a "
            "table, or leave out the others with --ignore-column."
        )


def sample_notes(samples: Sequence[str], n_genes: int) -> list[str]:
    """For a table that was read with genes in rows."""
    if len(samples) > max(_MANY_SAMPLES, _SAMPLES_PER_GENE * n_genes):
        return [
            "There are far more samples than genes. If the table has one sample a row, give "
            "--samples-in-rows."
        ]
    if summaries := list(filter(_SUMMARY.search, samples)):
        return [
            f"Columns were read as samples, but are named like statistics: {listed(summaries)}. "
            "If they are, leave them out with --ignore-column."
        ]
    return []
