"""The current Gene Ontology and one organism's annotations, downloaded once into a cache."""

import gzip
import os
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from ordomics.errors import InputError, OptionError
from ordomics.options import option
from ordomics.progress import Progress
from ordomics.version import __version__

Organism = Literal["yeast", "human", "mouse", "fly", "worm", "arabidopsis", "zebrafish", "rat"]

# "mod" files use the ids of the organism's own database. Human has no such file.
_ANNOTATIONS = {
    "yeast": "YEAST-mod",
    "human": "HUMAN-uniprot",
    "mouse": "MOUSE-mod",
    "fly": "DROME-mod",
    "worm": "CAEEL-mod",
    "arabidopsis": "ARATH-mod",
    "zebrafish": "DANRE-mod",
    "rat": "RAT-mod",
}
_CURRENT_RELEASE = "https://current.geneontology.org"
_CHUNK_BYTES = 2**16


def fetch_organism(name: str, progress: Progress, *, refresh: bool = False) -> tuple[Path, Path]:
    """The paths of the ontology (OBO) and the annotations (GAF). ``refresh`` downloads them anew.

    ``ORDOMICS_CACHE`` names another cache folder, and ``ORDOMICS_GO_URL`` a mirror of GO's site.
    """
    organism = name.lower()
    if organism not in _ANNOTATIONS:
        raise OptionError(
            f"{option('organism')} must be one of {', '.join(_ANNOTATIONS)}, not {name!r}. "
            f"For another organism, pass its files with {option('ontology')} and "
            f"{option('annotations')}."
        )
    base = (os.environ.get("ORDOMICS_GO_URL") or _CURRENT_RELEASE).rstrip("/")
    addresses = (
        f"{base}/ontology/go-basic.obo",
        f"{base}/annotations/gaf/{_ANNOTATIONS[organism]}.gaf.gz",
    )
    # Each organism has its own copy of the ontology, so that a pair is always of one release.
    folder = _cache_folder() / organism
    obo, gaf = (folder / address.rpartition("/")[2] for address in addresses)
    cached = os.path.isfile(obo) and os.path.isfile(gaf)  # noqa: PTH113 (Path's can raise)
    if refresh or not cached:
        try:
            _download_pair(addresses, obo, gaf, progress)
        except (OSError, ValueError) as error:
            raise InputError(_failure(error, folder, addresses, cached)) from error
    return obo, gaf


def _cache_folder() -> Path:
    import pooch  # type: ignore[import-untyped]

    return Path(os.environ.get("ORDOMICS_CACHE") or pooch.os_cache("ordomics")).expanduser()


def _download_pair(addresses: tuple[str, str], obo: Path, gaf: Path, progress: Progress) -> None:
    """Neither file enters the cache until both are known to be whole."""
    obo.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=obo.parent) as staging:
        new_obo, new_gaf = Path(staging, obo.name), Path(staging, gaf.name)
        _download(addresses[0], new_obo, progress)
        _check_ontology(new_obo)
        _download(addresses[1], new_gaf, progress)
        _check_annotations(new_gaf)
        new_obo.replace(obo)
        new_gaf.replace(gaf)


def _download(address: str, path: Path, progress: Progress) -> None:
    import pooch

    progress.start(f"Downloading {path.name}")
    # pooch.retrieve would log to stderr, and cache a file before it could be checked.
    download = pooch.HTTPDownloader(
        progressbar=_Meter(progress),
        chunk_size=_CHUNK_BYTES,
        # GO's server refuses the default agents of some libraries.
        headers={"User-Agent": f"ordomics/{__version__}"},
    )
    download(address, path, None)


class _Meter:
    """A progress bar as pooch expects it. pooch sets ``total``, to 0 if the size is unknown."""

    def __init__(self, progress: Progress) -> None:
        self.total = 0
        self._progress = progress
        self._share_done = 0.0

    def update(self, n_bytes: int) -> None:
        if self.total:
            self._advance(n_bytes / self.total)

    def reset(self) -> None:
        """pooch ends by counting the whole file again, which ``_advance`` ignores."""

    def close(self) -> None:
        self._advance(1)

    def _advance(self, share: float) -> None:
        share = min(share, 1 - self._share_done)
        self._share_done += share
        self._progress.advance(share)


def _check_ontology(path: Path) -> None:
    text = path.read_bytes()
    if not text.startswith(b"format-version:"):
        raise ValueError(f"what arrived as {path.name} is not an OBO file")
    # GO defines its relations after its last term, so a file that reaches them has every term.
    if not 0 < text.rfind(b"\n[Term]") < text.rfind(b"\n[Typedef]"):
        raise ValueError(f"{path.name} was cut short")


def _check_annotations(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            start = file.read(2**20)
            while file.read(2**20):  # gzip checks its length and checksum at the end.
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name} was cut short, or is not a gzip file") from error
    has_rows = any(line.count(b"\t") >= 14 for line in start.splitlines())
    if b"!gaf-version" not in start or not has_rows:
        raise ValueError(f"what arrived as {path.name} holds no GAF annotations")


def _failure(error: Exception, folder: Path, addresses: tuple[str, str], cached: bool) -> str:
    kept = "The earlier download is kept, and still works. " if cached else ""
    return (
        f"Could not download the Gene Ontology files for {folder.name} into {folder}: {error}\n"
        f"{kept}Try again, or download these two files by hand:\n"
        f"  {addresses[0]}\n  {addresses[1]}\n"
        f"and pass them with {option('ontology')} and {option('annotations')}, in place of "
        f"{option('organism')}. If the folder cannot be written, set ORDOMICS_CACHE to another."
    )
