"""`figures`, which saves the figures of any result as files for a paper."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ordomics.errors import InputError, OptionError, OrdomicsError
from ordomics.options import check_choice, option, with_shared_options
from ordomics.progress import Progress, thread_pool
from ordomics.report.page import CELLS_SCRIPT, counted, write_page
from ordomics.results.folder import Folder
from ordomics.results.records import FiguresRecord
from ordomics.results.result import REPORT, Result, load_result
from ordomics.results.run import Run

if TYPE_CHECKING:
    import plotly.graph_objects as go

FigureFormat = Literal["pdf", "png", "svg"]

_WIDTH, _HEIGHT = 720, 480
_PNG_SCALE = 4  # A screen has 96 pixels to the inch, and journals ask for 300 or more.
_MAX_STEM = 100
# The browser looks for updates and the like of its own accord. With these, it can reach no host.
_OFFLINE = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class SavedFigures(Result):
    """The result of `figures`: one file for each figure.

    Attributes
    ----------
    paths : list of Path
        The figures' files.
    folder : Path
        The folder that holds them.
    run : dict
        The content of ``run.json``, with the ``methods`` of the result that was drawn.
    """

    def __repr__(self) -> str:
        return f"<SavedFigures: {self.record.summary[0]}>"

    @property
    def paths(self) -> list[Path]:
        """The figures' files."""
        return [self.folder / name for name in self.record.links.values()]


@with_shared_options
def figures(
    result: Result | Folder,
    *,
    format: FigureFormat = "pdf",
    bicluster: int | Sequence[int] = (),
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> SavedFigures:
    """Save a result's figures, one to a file. This needs the extra ``figures``, and a browser.

    Parameters
    ----------
    result : Result or path
        What a function returned, or the folder that a command wrote.
    format : {'pdf', 'png', 'svg'}
        The kind of file. A PNG has four times a screen's resolution.
    bicluster : int or sequence of int
        Save only the figures of the biclusters with these ids.

    Returns
    -------
    SavedFigures
        Its ``paths`` are the files.

    Raises
    ------
    InputError
        The result cannot be opened, or has no such figures.
    OptionError
        `bicluster` is given for a result without biclusters.
    OrdomicsError
        Kaleido or its browser is not installed.

    Examples
    --------
    >>> import ordomics
    >>> found = ordomics.mine([[1, 2, 3], [4, 6, 9]], min_rows=2, min_cols=3)
    >>> saved = ordomics.figures(found, bicluster=1, format="svg")  # doctest: +SKIP
    """
    check_choice("format", format, FigureFormat)
    ids = list(bicluster) if hasattr(bicluster, "__iter__") else [bicluster]
    with Run("figures", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            source = result if isinstance(result, Result) else load_result(result)
            if source.folder == run.folder.resolve():
                raise InputError(
                    f"the figures would replace the result in {run.folder} that they are drawn "
                    f"from. Choose another folder with {option('out')}."
                )
            drawn = _chosen_figures(source, ids)
        names = _file_names(list(drawn), format)
        files = {run.files / names[stem]: figure for stem, figure in drawn.items()}
        with run.stage("draw"):
            _save(files, format, run.progress)
        options = {"result": source.folder, "format": format, "bicluster": ids}
        what = f"{counted(len(files), 'figure')} of {source.record.command}"
        record = FiguresRecord(
            **run.describe(options, []),
            summary=[f"Saved {what} as {format.upper()}."],
            methods=source.record.methods,
            links=names,
        )
        if run.wants_report:
            write_page(run.files / REPORT, "figure_files.html", run=record, data={})
        return run.publish(SavedFigures, record)


def _chosen_figures(result: Any, ids: list[Any]) -> dict[str, go.Figure]:
    command = result.record.command
    if ids and "ids" not in signature(result.figures).parameters:
        raise OptionError(
            f"a result of {command} has no biclusters to draw one by one. Drop "
            f"{option('bicluster')}."
        )
    try:
        drawn = result.figures(ids) if ids else result.figures()
    except KeyError as error:  # This is how `Biclusters.get` refuses an id.
        if not ids:
            raise
        raise InputError(f"{error.args[0]}.") from None
    if not drawn:
        raise InputError(f"the result of {command} in {result.folder} has no figures to save.")
    return drawn


def _file_names(stems: Sequence[str], suffix: str) -> dict[str, str]:
    """Stems may hold users' names. Each gets a file of its own, even where case is ignored."""
    names, taken = {}, set()
    for stem in stems:
        # File systems limit a name's bytes, not its letters.
        safe = re.sub(r"[^\w-]+", "_", stem).encode()[:_MAX_STEM].decode(errors="ignore")
        name, number = safe, 1
        while name.casefold() in taken:
            number += 1
            name = f"{safe}-{number}"
        taken.add(name.casefold())
        names[stem] = f"{name}.{suffix}"
    return names


def _save(files: Mapping[Path, go.Figure], format: str, progress: Progress) -> None:
    """Draw all the figures in one browser."""
    browser = _browser()

    async def draw(path: Path, figure: go.Figure) -> None:
        size = {"width": figure.layout.width or _WIDTH, "height": figure.layout.height or _HEIGHT}
        scale = _PNG_SCALE if format == "png" else 1
        path.write_bytes(await browser.calc_fig(figure, size | {"format": format, "scale": scale}))

    async def draw_all() -> None:
        async with browser:
            for path, figure in files.items():
                await draw(path, figure)
                progress.advance(1 / len(files))

    progress.start("Drawing")
    # A notebook already runs an event loop in this thread, so ours needs another.
    loop = asyncio.new_event_loop()
    task = loop.create_task(draw_all())
    try:
        with thread_pool(1) as pool:
            try:
                pool.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # An interrupt then closes the browser.
    finally:
        loop.close()


def _browser() -> Any:
    try:
        from choreographer.browsers import Chromium
        from kaleido import Kaleido, PageGenerator
        from kaleido.errors import ChromeNotFoundError
    except ImportError:
        raise OrdomicsError(
            'saving figures needs Kaleido. In a clone of ordomics: pip install ".[figures]"'
        ) from None

    class _OfflineChromium(Chromium):
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *_OFFLINE]

    try:
        # Kaleido would download MathJax. It takes Plotly's script from the installed package, and
        # fetches topojson only for geographic maps, which no result has.
        page = PageGenerator(mathjax=False, others=[(CELLS_SCRIPT.as_uri(), "utf-8")])
        return Kaleido(page_generator=page, browser_cls=_OfflineChromium, enable_extensions=False)
    except ChromeNotFoundError:
        raise OrdomicsError(
            "saving figures needs Chrome, Chromium or Edge, and none was found. Install one, or "
            "run kaleido_get_chrome to download one. If it is not on PATH, set BROWSER_PATH to it."
        ) from None
