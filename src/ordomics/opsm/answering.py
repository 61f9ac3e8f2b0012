"""An exact search within its limits: forecast, refused if hopeless, run and stored."""

import math
import shutil
from dataclasses import replace
from typing import NoReturn

from ordomics.errors import LimitError
from ordomics.opsm.kernels.found import empty_found
from ordomics.opsm.run import MiningRun, compile_kernels
from ordomics.opsm.search.advice import Adviser
from ordomics.opsm.search.forecast import careful_forecast, forecast_of
from ordomics.opsm.search.miner import Miner, Plan, Question
from ordomics.opsm.search.spool import Spool, Tally, TooManyError
from ordomics.opsm.settings import Groups, Limits

_BEYOND_DOUBT = 1000


def answer(run: MiningRun, question: Question, limits: Limits, *, stored: bool) -> None:
    limits = limits if stored else replace(limits, max_results=math.inf)
    compile_kernels(run.job)
    with (run.draft.scratch / "orders").open("w+b") as file:
        tally = Spool(file, limits.max_results) if stored else Tally()
        with run.job.stage("search"):
            miner = Miner(run.matrix.values, run.steps, run.gene)
            plan = miner.surveyed_plan(question, run.runner, stored=stored)
            _refuse_if_hopeless(run, miner, plan, limits, stored=stored)
            try:
                miner.run(plan, run.runner, tally.take)
            except TooManyError as error:
                _refuse(run, miner, question, limits, f"{error} --max-results raises the limit.")
        run.counts, run.mined = tally.counts, replace(run.matrix, values=miner.values)
        if isinstance(tally, Spool):
            empty = empty_found(group_size=question.rows if isinstance(question, Groups) else 0)
            run.write(tally.batches() if tally.size else [empty], miner.followers, near={})


def _refuse_if_hopeless(
    run: MiningRun, miner: Miner, plan: Plan, limits: Limits, *, stored: bool
) -> None:
    free_bytes = shutil.disk_usage(run.draft.folder).free
    forecast = forecast_of(plan.cost, len(miner.values), run.runner, stored=stored)
    # The check is not made twice, since the run's own files have taken some of the space.
    if not run.was_admitted and forecast.excess(limits, free_bytes):
        if not forecast.excess(limits, free_bytes, doubt=_BEYOND_DOUBT):
            forecast = careful_forecast(miner, plan, run.runner, stored=stored)
        if excess := forecast.excess(limits, free_bytes):
            reason = f"this search is past {excess} ({forecast}), so it was not started."
            _refuse(run, miner, plan.question, limits, reason)
    run.admission.touch()
    is_top = isinstance(plan.question, Groups) and plan.question.top is not None
    run.job.progress.notice(f"Forecast: {forecast}{', or longer' if is_top else ''}.")


def _refuse(
    run: MiningRun, miner: Miner, question: Question, limits: Limits, reason: str
) -> NoReturn:
    run.draft.is_resumable = run.was_admitted
    run.job.progress.start("Looking for thresholds that finish")
    advice = Adviser(miner, question, limits.max_results, run.job.threads).advice()
    remedy = f"These finish: {'; '.join(advice)}." if advice else "Ask for less."
    others = "--count, " if limits.max_results < math.inf else ""
    if isinstance(question, Groups):
        others = "--top, "
    raise LimitError(f"{reason} {remedy} {others}--gene and --top-variable can help too.")
