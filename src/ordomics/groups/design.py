"""The design of a replicated experiment: which samples form a group, and which share a block."""

import re
from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from ordomics.engine.kernels.ranks import Indices
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.io.samples import SampleTable, annotation_table
from ordomics.options import option

FDR = 0.05
MAX_GROUPS = 48
_MAX_SAMPLES_FOR_HINT = 48

_AMOUNT = re.compile(r"([^\d-]*?(?:(?<=\w)-)?)(-?\d*\.?\d+(?:e-?\d+)?)[ _]?(\D*)")
_TIMES = {
    "s sec": 1 / 60,
    "m min mins": 1,
    "h hr hrs hour hours": 60,
    "d day days": 1440,
    "w wk week weeks": 10080,
}
_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1}
_UNITS = [
    {unit: size for units, size in _TIMES.items() for unit in units.split()},
    *(
        {prefix + base: size for prefix, size in _PREFIXES.items()}
        for base in ("m", "g", "g/ml", "g/l", "g/kg")
    ),
]
_BLOCK_HEADING = re.compile(
    "batch|block|pair|patient|donor|subject|individual|lane|run|rep|litter", re.IGNORECASE
)


class Grouping(NamedTuple):
    """The options of `discover` that ask for a test between groups."""

    group_by: str
    block_by: str | None
    fdr: float


def read_grouping(
    group_by: str | None, block_by: str | None, fdr: float | None, top_variable: int | None
) -> Grouping | None:
    """Check these options. Without `group_by` there is no grouping."""
    if group_by is None:
        for keyword, value in (("block_by", block_by), ("fdr", fdr)):
            if value is not None:
                raise OptionError(
                    f"{option(keyword)} needs {option('group_by')}, the column that replicates "
                    "share."
                )
        return None
    for keyword, heading in (("group_by", group_by), ("block_by", block_by)):
        if not isinstance(heading, str | None):
            raise OptionError(f"{option(keyword)} must be a column's name, not {heading!r}.")
    if fdr is not None and not (isinstance(fdr, Real) and 0 < fdr < 1):
        raise OptionError(f"{option('fdr')} must be above 0 and below 1, not {fdr!r}.")
    if top_variable is not None:
        raise OptionError(
            f"{option('top_variable')} picks genes that differ, which would make the q of "
            f"{option('group_by')} too small. Leave it out: all genes are tested in seconds."
        )
    return Grouping(group_by, block_by, FDR if fdr is None else float(fdr))


class Design(NamedTuple):
    """Each sample's group and block, as numbers from 0. Without blocks, all share one."""

    groups: Indices
    blocks: Indices
    names: tuple[str, ...]
    """The groups' names, in their natural order."""
    group_by: str
    block_by: str | None


def read_design(
    matrix: Matrix, sheet: SampleTable | None, group_by: str, block_by: str | None
) -> Design:
    """Read the design from the matrix's annotations, among which are the sheet's columns."""
    group_by, groups, in_order = _column(matrix, sheet, group_by)
    names = natural_order([name for name in in_order if name in groups])
    blocks: Sequence[str] = [""] * len(groups)
    if block_by is not None:
        block_by, blocks, _ = _column(matrix, sheet, block_by)
    numbers = np.array([names.index(name) for name in groups])
    design = Design(numbers, np.unique(blocks, return_inverse=True)[1], names, group_by, block_by)
    check_design(design, np.ones(len(groups), bool))
    return design


def _column(
    matrix: Matrix, sheet: SampleTable | None, heading: str
) -> tuple[str, tuple[str, ...], list[str]]:
    """The heading as it is spelt, each sample's value, and the values as the sheet lists them."""
    known = [name for name in matrix.sample_annotations if name.casefold() == heading.casefold()]
    in_sheet = sheet and heading.casefold() in map(str.casefold, sheet.headings)
    table = sheet if sheet and (in_sheet or not known) else None
    table = table or annotation_table(matrix, heading, "samples")
    cells = table.groups(heading)
    lines = sorted(zip((row.number for row in table.rows), cells, strict=True))
    if known:  # These differ from the sheet's cells if the samples were averaged.
        cells = annotation_table(matrix, heading, "samples").groups(heading)
        heading = heading if heading in known else known[0]
    elif len(cells) != matrix.shape[1]:
        raise InputError(
            f"{table.origin}: the samples that {option('average_by')} joins differ under "
            f"{quoted(heading)}. Average only samples of one group and block."
        )
    return heading, cells, list(dict.fromkeys(cell for _, cell in lines))


def natural_order(names: Sequence[str]) -> tuple[str, ...]:
    """Times and doses are sorted by amount, after a control. Other names keep their order.

    >>> natural_order(["24 h", "30 min", "control", "6 h"])
    ('control', '30 min', '6 h', '24 h')
    >>> natural_order(["wt", "ko"]), natural_order(["day10", "day2"])
    (('wt', 'ko'), ('day2', 'day10'))
    """
    parts = {name: each for name in names if (each := _AMOUNT.fullmatch(name.casefold()))}
    plain = [name for name in names if name not in parts]
    if len(parts) < 2 or len(plain) > 1 or len({each[1] for each in parts.values()}) > 1:
        return tuple(names)
    units = {each[3] for each in parts.values() if float(each[2])}
    sizes = {} if len(units) < 2 else next((each for each in _UNITS if units <= set(each)), None)
    if sizes is None:
        return tuple(names)
    amounts = {name: float(each[2]) * sizes.get(each[3], 1) for name, each in parts.items()}
    return (*plain, *sorted(amounts, key=amounts.__getitem__))


def check_design(design: Design, is_used: np.ndarray) -> None:
    """Raise an error unless these samples can tell every group from every other."""
    n_groups, heading = len(design.names), quoted(design.group_by)
    if n_groups < 2:
        raise InputError(
            f"every sample has the same value under {heading}. Give {option('group_by')} a column "
            "that tells the conditions apart."
        )
    if empty := sorted(set(range(n_groups)) - set(design.groups[is_used].tolist())):
        raise InputError(
            f"no sample of {listed([design.names[group] for group in empty])} has enough values or "
            "counts to be used. Leave these samples out of the matrix."
        )
    if is_used.sum() == n_groups:
        raise InputError(
            f"there are no replicates: each sample has a value of its own under {heading}, so "
            f"nothing shows a gene's noise. Give {option('group_by')} a column that replicates "
            "share, or leave it out to search the samples' own orders."
        )
    if n_groups > MAX_GROUPS:
        raise LimitError(
            f"{heading} has {n_groups:,} groups, and {option('group_by')} takes {MAX_GROUPS}. With "
            f"so many, give {option('average_by')} instead."
        )
    if design.block_by is None:
        return
    factors = (design.groups[is_used], design.blocks[is_used])
    indicators = np.column_stack([each[:, None] == np.unique(each) for each in factors])
    rank = np.linalg.matrix_rank(indicators.astype(float))
    if rank < indicators.shape[1] - 1:
        raise InputError(
            f"{quoted(design.block_by)} is confounded with {heading}: some groups share no block "
            "with the others, so their difference cannot be told from that of the blocks. Give "
            f"{option('block_by')} a pairing or batch that holds samples of several groups."
        )
    if rank == is_used.sum():
        raise InputError(
            f"there are no replicates once {quoted(design.block_by)} is allowed for, so nothing "
            f"shows a gene's noise. Leave out {option('block_by')}, or add samples."
        )


def grouping_hint(matrix: Matrix) -> list[str]:
    """Point a small experiment to `group_by`, if an annotation looks like its groups."""
    if matrix.shape[1] > _MAX_SAMPLES_FOR_HINT:
        return []
    likely = [
        heading
        for heading, cells in matrix.sample_annotations.items()
        if all(cells)
        and 2 <= len(set(cells)) <= (len(cells) + 1) // 2
        and sum(size > 1 for size in Counter(cells).values()) >= 2
        and not _BLOCK_HEADING.match(heading)
    ]
    if not likely:
        return []
    others = f" (or {listed(likely[1:])})" if likely[1:] else ""
    return [
        f"These samples look like replicates of a few groups. To find the genes that differ "
        f"between the groups, give {option('group_by', likely[0])}{others}, and "
        f"{option('block_by')} for any pairing or batch."
    ]
