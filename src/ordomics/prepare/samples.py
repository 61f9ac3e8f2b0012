"""Which samples an analysis gets: with their sheet, chosen by it, and merged by it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ordomics.arrays import Flags, Floats, Sparse, is_sparse, row_blocks
from ordomics.errors import InputError
from ordomics.io.classes import find_heading, spelt_as, tidied_annotations
from ordomics.io.matrix import Matrix, Source, shared_annotations
from ordomics.io.names import listed, quoted
from ordomics.io.samples import SamplesLike, read_sample_table, required_heading
from ordomics.notes import Note
from ordomics.options import option

_EXACT_DIGITS = 15


def with_sheet(
    matrix: Matrix, samples: SamplesLike | None, headings: Collection[str]
) -> tuple[Matrix, tuple[Source, ...]]:
    """Add the sheet's columns to the matrix's own annotations. The ``headings`` must be there."""
    annotations, notes = tidied_annotations(matrix.sample_annotations)
    sources: tuple[Source, ...] = ()
    if samples is not None:
        table = read_sample_table(samples, matrix.columns)
        added, slips = table.annotations()
        annotations, notes = {**annotations, **added}, [*notes, *table.notes, *slips]
        sources = (table.source,) if table.source else ()
        for heading in headings:
            if table.has(heading) or not find_heading(annotations, heading):
                # The samples' own names are an annotation only if they are asked for.
                annotations[find_heading(annotations, heading) or heading] = table.classes(heading)
    if annotations or notes:
        matrix = replace(matrix, sample_annotations=annotations).with_notes(*notes)
    for heading in headings:
        required_heading(matrix, heading, "samples")
    return matrix, sources


def chosen_samples(matrix: Matrix, only: Mapping[str, Sequence[str]]) -> Matrix:
    """The samples that have one of the values in each of the columns."""
    if not only:
        return matrix
    is_kept, conditions = np.ones(matrix.shape[1], bool), []
    for name, values in only.items():
        heading = required_heading(matrix, name, "samples")
        cells = matrix.sample_annotations[heading]
        known = list(dict.fromkeys(filter(None, cells)))
        wanted = [spelt_as(value, known) for value in values]
        if absent := [value for value, own in zip(values, wanted, strict=True) if own not in known]:
            raise InputError(
                f"no sample has {quoted(absent[0])} under {quoted(heading)}. Give "
                f"{option('only')} one of {listed(known)}."
            )
        is_kept &= np.isin(cells, wanted)
        conditions.append(f"{quoted(heading)} is {' or '.join(map(quoted, wanted))}")
    if not is_kept.any():
        raise InputError(f"there is no sample whose {' and '.join(conditions)}.")
    text = f"Of {len(is_kept):,} samples, the {is_kept.sum():,} whose {' and '.join(conditions)}"
    note = Note("samples_chosen", f"{text} were used.")
    return matrix.with_columns(np.flatnonzero(is_kept).tolist()).with_notes(note)


def with_value(matrix: Matrix, heading: str, has_value: Flags) -> Matrix:
    """Leave out the samples that have no value under the heading."""
    if has_value.all():
        return matrix
    if not has_value.any():
        raise InputError(f"no sample has a value under {quoted(heading)}. Fill the column in.")
    names = list(compress(matrix.columns, ~has_value))
    text = f"Samples with no {quoted(heading)} were left out: {listed(names)}."
    kept = matrix.with_columns(np.flatnonzero(has_value).tolist())
    return kept.with_notes(Note("samples_left_out", text))


def average_replicates(
    matrix: Matrix, name: str, needed: Collection[str], *, summed: bool = False
) -> Matrix:
    """One column for each value under the heading, in the order in which the matrix has them."""
    heading = required_heading(matrix, name, "samples")
    matrix = with_value(matrix, heading, np.array(matrix.sample_annotations[heading]) != "")
    members: dict[str, list[int]] = {}
    for position, group in enumerate(matrix.sample_annotations[heading]):
        members.setdefault(group, []).append(position)
    if len(members) < 2:
        raise InputError(
            f"every sample has the same value under {quoted(heading)}, so averaging would leave "
            f"one column. Give {option('average_by')} a column that tells the conditions apart."
        )
    for other in (required_heading(matrix, each, "samples") for each in needed):
        cells = matrix.sample_annotations[other]
        if any(len({cells[at] for at in group}) > 1 for group in members.values()):
            raise InputError(
                f"the samples that {option('average_by')} joins differ under {quoted(other)}. "
                f"Give their column to {option('subject')} instead."
            )
    return merged_samples(matrix, members, quoted(heading), summed=summed)


def merged_samples(
    matrix: Matrix, members: Mapping[str, Sequence[int]], by: str, *, summed: bool
) -> Matrix:
    """One column under each name, for the samples at its positions."""
    merge = _group_sums if summed else _group_means
    values = np.column_stack([merge(matrix.data, list(group)) for group in members.values()])
    sizes = sorted({len(group) for group in members.values()})
    each = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    into = f"by {by} into {len(members):,} of {each} each"
    if summed:
        note = Note(
            "counts_summed", f"The counts of {matrix.shape[1]:,} columns were summed {into}."
        )
    else:
        how = "(arithmetic means, without missing cells)"
        note = Note(
            "samples_averaged", f"The {matrix.shape[1]:,} samples were averaged {into} {how}."
        )
    return replace(
        matrix,
        data=values,
        columns=tuple(members),
        notes=(*matrix.notes, note),
        sample_annotations=shared_annotations(matrix.sample_annotations, members.values()),
    )


def _group_sums(values: Floats | Sparse, columns: list[int]) -> Floats:
    """A sum that lacks a count would pass for a low one, so it is missing."""
    if is_sparse(values):
        return values @ np.isin(np.arange(values.shape[1]), columns).astype(np.float64)
    return values[:, columns].sum(axis=1)


def _group_means(values: Floats | Sparse, columns: list[int]) -> Floats:
    # A row with no cell, or with both infinities, rightly comes out as NaN.
    with np.errstate(invalid="ignore"):
        return np.concatenate([_means(block) for block in row_blocks(values[:, columns])])


def _means(cells: Floats) -> Floats:
    """Short decimals are added as whole numbers, so that 0.1 and 0.2 give exactly 0.15."""
    n_present = (~np.isnan(cells)).sum(axis=1)
    magnitude = np.maximum(np.nansum(np.abs(cells), axis=1), 1)
    decimals = np.maximum(_EXACT_DIGITS - np.ceil(np.log10(magnitude)), 0).astype(np.int64)
    scale = (10**decimals).astype(np.float64)
    whole = np.rint(cells * scale[:, None])
    is_short = ((whole / scale[:, None] == cells) | np.isnan(cells)).all(axis=1) & (decimals > 0)
    exact = np.nansum(whole, axis=1) / (n_present * scale)
    return np.where(is_short, exact, _binary_means(cells, n_present))


def _binary_means(cells: Floats, n_present: Floats) -> Floats:
    """Means that do not depend on the cells' order, and are exact where the cells are equal."""
    ordered = np.sort(cells, axis=1)
    lowest = np.nan_to_num(ordered[:, 0], posinf=0, neginf=0)
    rises = np.where(np.isnan(ordered), 0, ordered - lowest[:, None])
    # The sum is a running one, because a pairwise one would depend on the number of missing cells.
    return lowest + rises.cumsum(axis=1)[:, -1] / n_present
