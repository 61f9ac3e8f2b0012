"""The exact searches without a result folder, a score or a report, for tests of many cases."""

import io
import math
from dataclasses import fields

import numpy as np

from ordomics.biclusters.exact.best_orders import BestOrders
from ordomics.biclusters.exact.miner import Miner, Spool, Tally
from ordomics.biclusters.settings import Best, Groups, Steps, Thresholds
from ordomics.engine.executor import Executor


def _miner_and_query(values, kind_of_query, options):
    steps = {each.name: options.pop(each.name) for each in fields(Steps) if each.name in options}
    miner = Miner(np.asarray(values, float), Steps(**steps), options.pop("gene", None))
    return miner, kind_of_query(**options)


def _search(miner, query, tally):
    executor = Executor(2)
    plan = miner.plan_with_scan(query, executor, stored=isinstance(tally, Spool))
    miner.run(plan, executor, tally.take)
    return tally


def _split(items, lengths):
    items = iter(items.tolist())
    return [tuple(next(items) for _ in range(length)) for length in lengths]


def _spelt_out(miner, found):
    """(group, order, rows, mirrored) for each result."""
    members = miner.followers.members(found)
    return zip(
        _split(members.groups, [found.groups.shape[1]] * found.size),
        _split(members.columns, found.n_cols),
        _split(members.rows, found.n_rows),
        _split(members.mirrored, members.n_mirrored),
        strict=True,
    )


def _listed(miner, query):
    spool = _search(miner, query, Spool(io.BytesIO(), math.inf))
    return [each for found in spool.batches() for each in _spelt_out(miner, found)]


def mined(values, **options):
    """What `mine` finds, in the form of `naive.mine`."""
    return [each[1:] for each in _listed(*_miner_and_query(values, Thresholds, options))]


def counted(values, **options):
    return _search(*_miner_and_query(values, Thresholds, options), Tally()).counts


def groups(values, **options):
    """What `deep` finds, in the form of `naive.deep`."""
    return _listed(*_miner_and_query(values, Groups, options))


def best(values, **options):
    """What `mine` finds with ``top``, and what it knows of each length."""
    miner, query = _miner_and_query(values, Best, options)
    found, lengths = BestOrders(miner.subset, query, Executor(2)).search(math.inf)
    return [each[1:] for each in _spelt_out(miner, found)], lengths
