"""The exact searches, from a matrix's values to results in compact form."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import LimitError
from ordomics.opsm.kernels.followers import Followers
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.kernels.order_stack import KINDS, Rules
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.null.model import NullModel
from ordomics.opsm.parallel.runner import Runner, Take
from ordomics.opsm.search.anchors import AnchorSearch, Cast, whole_cast
from ordomics.opsm.search.group_search import GroupSearch, top_groups
from ordomics.opsm.search.order_search import choose_search
from ordomics.opsm.search.spool import Shapes, shapes_of
from ordomics.opsm.search.survey import Survey, promise_of
from ordomics.opsm.search.units import Cost, Outcome, Search, Unit
from ordomics.opsm.settings import Groups, Steps, Thresholds
from ordomics.progress import Progress

MOST_COLUMNS = 4096
_MOST_SURVEY_WORK = 1e10  # Some seconds. A longer wait for a forecast would need a forecast itself.

Question = Thresholds | Groups


class Plan(NamedTuple):
    """``search`` is None where nothing can be found, and for the top groups, which take several."""

    question: Question
    search: Search | None
    cost: Cost
    anchors: Cast | None = None
    """The genes of a search by anchors."""
    survey_work: float = 0.0
    """Done already, and no part of ``cost``."""


class _Finished(Search):
    """A search whose workers also count the rows that follow each order, given ``followers``."""

    def __init__(self, search: Search, followers: Followers | None) -> None:
        self._search, self._followers = search, followers

    def units(self) -> list[Unit]:
        return self._search.units()

    def cost(self, care: int = 1) -> Cost:
        return self._search.cost(care)

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        found, rest = self._search.run(unit)
        return Outcome(self._followers.counted(found) if self._followers else found, rest)


class _Tallied(_Finished):
    """Only the number of results of each shape leaves the workers."""

    result_type = Shapes

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        found, rest = super().run(unit)
        return Outcome(shapes_of(found), rest)


def _least_shape(question: Question) -> tuple[int, int]:
    min_rows = question.rows if isinstance(question, Groups) else question.min_rows
    return min_rows, question.min_cols or 0


def check_width(n_cols: int) -> None:
    if n_cols > MOST_COLUMNS:
        raise LimitError(
            f"the matrix has {n_cols:,} columns, and mining takes at most {MOST_COLUMNS:,}. "
            "If its genes are in columns, add --samples-in-rows."
        )


class Miner:
    def __init__(self, values: NDArray[np.float64], steps: Steps, gene: int | None = None) -> None:
        """With ``gene``, only results that hold that row are found."""
        if steps.missing == "zero":
            values = np.where(np.isnan(values), 0.0, values)
        ranks = rank_rows(
            values, min_gap=steps.min_gap, break_ties=steps.ties == "break", mirror=steps.mirror
        )
        self.values, self.longest = values, int(ranks.longest().max(initial=0))
        self.cast = whole_cast(ranks, mirror=steps.mirror, lead=gene)

    @functools.cached_property
    def followers(self) -> Followers:
        return Followers(self.cast.ranks, mirror=self.cast.mirror)

    def plan(self, question: Question, *, stored: bool, cast: Cast | None = None) -> Plan:
        """``cast`` may leave out genes that are known to be in no result."""
        cast, finish = cast or self.cast, _Finished if stored else _Tallied
        if isinstance(question, Groups) and question.top is not None:
            size = min(question.top, math.comb(len(cast.genes), question.rows))
            cost = Cost(Survey(cast).cost().work, size, size * question.rows, size * self.longest)
            return Plan(question, None, cost)
        min_rows, min_cols = _least_shape(question)
        if min_cols > self.longest or min_rows > len(cast.genes):
            return Plan(question, None, Cost())
        if isinstance(question, Groups):
            groups = GroupSearch(cast.reaching(min_cols), size=min_rows, min_cols=min_cols)
            return Plan(question, finish(groups, self.followers), groups.cost(), cast)
        rules = Rules(
            KINDS[question.kind],
            min_rows,
            min_cols,
            max_cols=min(question.max_cols or self.longest, self.longest),
            anchored=False,
            one_way=False,
            keep_orders=stored,
        )
        search, cost = choose_search(cast, rules)
        anchors = cast if isinstance(search, AnchorSearch) else None
        return Plan(question, finish(search, None), cost, anchors)

    def surveyed_plan(self, question: Question, runner: Runner, *, stored: bool) -> Plan:
        """As `plan`, but a search by anchors drops genes with no partner, and is costed anew."""
        plan = self.plan(question, stored=stored)
        cast, (min_rows, min_cols) = plan.anchors, _least_shape(question)
        if cast is None or cast.is_led or min_rows < 2:
            return plan
        survey = Survey(cast, min_rows, min_cols)
        if (work := survey.cost().work) > _MOST_SURVEY_WORK:
            return plan
        findings = survey.findings(runner)
        cast = cast._replace(promise=promise_of(findings)).among(findings.best_pair >= min_cols)
        plan = self.plan(question, stored=stored, cast=cast)
        return plan._replace(anchors=cast, survey_work=work)

    def run(self, plan: Plan, runner: Runner, take: Take) -> None:
        question = plan.question
        if isinstance(question, Groups) and question.top is not None:
            best_pair = Survey(self.cast).findings(runner).best_pair
            best = top_groups(self.cast, best_pair, runner, size=question.rows, top=question.top)
            take(Unit((), ()), self.followers.counted(best))
        elif plan.search is not None:
            runner.progress.start("Searching")
            runner.search(plan.search, take)


@functools.cache
def load_kernels() -> None:
    """Use every kernel once, so that compiling is paid in one go and is no part of a search."""
    miner = Miner(np.arange(4.0).reshape(2, 2), Steps())

    def take(unit: Unit, found: Found) -> None:
        shapes_of(found)
        miner.followers.members(found)
        NullModel(miner.values, mirror=False).log_bound(found)

    for question in (Thresholds(2, 2), Groups(min_cols=2)):
        miner.run(miner.plan(question, stored=True), Runner(1, Progress()), take)
