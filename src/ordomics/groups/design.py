"""The design of a replicated experiment: its groups, its independent units, and its strata."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.groups.linear_model import Stratum, are_comparable, fit_groups
from ordomics.io.cells import cell_text
from ordomics.io.names import listed, quoted
from ordomics.options import option
from ordomics.study.columns import combined, is_nested
from ordomics.study.covariates import Covariate, basis_of, unit_basis, unit_means
from ordomics.study.options import NONE

FDR = 0.05
MAX_GROUPS = 48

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


class Grouping(NamedTuple):
    """The options of `discover` that ask for a test between groups."""

    group_by: str
    fdr: float = FDR
    contrast: tuple[tuple[str, str], ...] = ()
    min_fold: float = 1


def read_grouping(keywords: Mapping[str, Any]) -> Grouping | None:
    """Check these among `discover`'s ``locals()``. Without `group_by` there is no grouping."""
    group_by, fdr, contrast, min_fold = (keywords[name] for name in Grouping._fields)
    if group_by is None:
        for name in (name for name in Grouping._fields if keywords[name] is not None):
            raise OptionError(
                f"{option(name)} needs {option('group_by')}, the column that replicates share."
            )
        return None
    if min_fold is not None and not (isinstance(min_fold, Real) and 1 <= float(min_fold) < np.inf):
        raise OptionError(f"{option('min_fold')} must be 1 or more, not {min_fold!r}.")
    pairs: Any = () if contrast is None else contrast
    if not isinstance(pairs, list | tuple) or (pairs and np.isscalar(pairs[0])):
        pairs = [pairs]
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise OptionError(f"{option('contrast')} must name a group and its reference.")
    if not isinstance(group_by, str):
        raise OptionError(f"{option('group_by')} must be a column's name, not {group_by!r}.")
    if fdr is not None and not (isinstance(fdr, Real) and 0 < float(fdr) < 1):
        raise OptionError(f"{option('fdr')} must be above 0 and below 1, not {fdr!r}.")
    if keywords["top_variable"] is not None:
        raise OptionError(
            f"{option('top_variable')} picks genes that differ, which would make the q of "
            f"{option('group_by')} too small. Leave it out: all genes are tested in seconds."
        )
    return Grouping(
        group_by,
        FDR if fdr is None else float(fdr),
        tuple((cell_text(group), cell_text(reference)) for group, reference in pairs),
        float(min_fold or 1),
    )


class Design(NamedTuple):
    """Each unit's group and block. A unit is the samples of one subject, group and batch."""

    groups: Ints
    blocks: Ints
    """The subjects if some are in several groups, or else the batch with the most classes."""
    strata: list[Stratum]
    names: tuple[str, ...]
    """The groups' names, in their natural order."""
    group_by: str
    subject: str | None
    is_paired: bool
    """Whether some subject is in several groups."""
    covariates: list[Covariate]

    @property
    def allowance(self) -> str:
        """What the test allows for, to end a clause."""
        headings = [self.subject or ""] * self.is_paired + [
            each.heading for each in self.covariates
        ]
        return f", allowing for {listed(list(dict.fromkeys(headings)))}" if headings else ""


def make_strata(
    groups: Ints, subjects: Ints, units: Ints, covariates: Sequence[Covariate]
) -> tuple[Ints, list[Stratum]]:
    """The units' blocks and the strata, from each sample's group, subject and unit.

    Groups are compared within subjects, against one noise, and between them, against another.
    """
    samples, firsts = np.arange(len(units)), np.unique(units, return_index=True)[1]
    shares, subjects = np.eye(groups.max() + 1)[groups[firsts]], combined(subjects[firsts])
    if subjects.max() + 1 < len(firsts):
        basis = unit_basis(basis_of(covariates, samples), units)

        def of_means(rows: Ints, blocks: Ints) -> Stratum:
            own = blocks[np.unique(rows, return_index=True)[1]]
            return Stratum(unit_means(shares, rows), own, unit_basis(basis, rows), rows)

        # A subject's batches in one group are averaged, since they share its response.
        rows = combined(subjects, groups[firsts])
        is_split = rows.max() + 1 < len(rows)
        within = of_means(rows, subjects) if is_split else Stratum(shares, subjects, basis)
        return subjects, [within, of_means(subjects, 0 * subjects)]
    # The classes of one batch can be eliminated without an equation for each.
    whole = [each for each in covariates if not each.is_slope and is_nested(units, each.codes)]
    largest = max(whole, key=lambda each: each.codes.max(), default=None)
    blocks = np.zeros(len(firsts), np.int64) if largest is None else largest.codes[firsts]
    others = [each for each in covariates if each is not largest]
    return blocks, [Stratum(shares, blocks, unit_basis(basis_of(others, samples), units))]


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


def check_size(n_groups: int, group_by: str) -> None:
    if n_groups < 2:
        raise InputError(
            f"every sample has the same value under {quoted(group_by)}. Give {option('group_by')} "
            "a column that tells the conditions apart."
        )
    if n_groups > MAX_GROUPS:
        raise LimitError(
            f"{quoted(group_by)} has {n_groups:,} groups, and {option('group_by')} takes "
            f"{MAX_GROUPS}. With so many, give {option('average_by')} instead."
        )


def checked(design: Design, is_used: Flags) -> Design:
    """Keep the strata that compare groups, or raise an error unless they can compare all."""
    heading = quoted(design.group_by)
    if empty := sorted(set(range(len(design.names))) - set(design.groups[is_used].tolist())):
        raise InputError(
            f"no sample of {listed([design.names[group] for group in empty])} has enough values or "
            "counts to be used. Leave these samples out of the matrix."
        )
    n_subjects = len(set(design.blocks)) if design.subject and len(design.strata) > 1 else 0
    if is_used.sum() == len(design.names) or (
        n_subjects == len(design.names) and not design.is_paired
    ):
        if design.subject is not None:
            raise InputError(
                f"there are no replicates: each group of {heading} has one "
                f"{quoted(design.subject)}, so a difference between the groups may be one between "
                f"those. To compare just these all the same, give {option('subject', NONE)}."
            )
        raise InputError(
            f"there are no replicates: apart from any copies, each sample has a value of its own "
            f"under {heading}, so nothing shows a gene's noise. Give {option('group_by')} a column "
            "that replicates share, or leave it out to search the samples' own orders."
        )
    weights: Floats = is_used[None].astype(np.float64)
    fits = [fit_groups(0 * weights, weights, stratum) for stratum in design.strata]
    useful = [at for at, fit in enumerate(fits) if fit.rank[0] and fit.df[0]]
    if useful and are_comparable([fits[at] for at in useful])[0]:
        return design._replace(strata=[design.strata[at] for at in useful])
    names = " and ".join(quoted(each.heading) for each in design.covariates)
    if not names:
        raise InputError(
            f"too few values of {quoted(design.subject or '')} are in each group of {heading} to "
            f"show a gene's noise. To take the samples as independent, give "
            f"{option('subject', NONE)}."
        )
    remedy = f"To compare the groups all the same, give {option('block_by', NONE)}."
    if any(each.is_named for each in design.covariates):
        remedy = (
            f"Give {option('block_by')} only what varies within the groups. A donor or litter "
            f"that lies in one group is a {option('subject')}."
        )
    if not are_comparable(fits)[0]:
        raise InputError(
            f"{heading} is confounded with {names}: some groups share no block with the others, so "
            f"their difference cannot be told from that of the blocks. {remedy}"
        )
    raise InputError(
        f"there are no replicates once {names} is allowed for, so nothing shows a gene's noise. "
        f"{remedy}"
    )
