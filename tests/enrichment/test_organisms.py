"""Downloads, from a server on the loopback interface."""

import gzip
import logging
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import get_args

import pytest

from ordomics.enrichment.organisms import Organism, fetch_organism
from ordomics.errors import InputError, OptionError
from ordomics.progress import Progress
from ordomics.version import __version__

OBO_PATH, GAF_PATH = "/ontology/go-basic.obo", "/annotations/gaf/YEAST-mod.gaf.gz"
OBO = b"format-version: 1.2\n" + b"\n[Term]\nid: GO:1\n" * 20_000 + b"\n[Typedef]\nid: part_of\n"
GAF = gzip.compress(b"!gaf-version: 2.2\n" + (b"x\t" * 16 + b"\n") * 50_000)
NEWER_OBO = OBO.replace(b"GO:1", b"GO:2")
HTML = b"<!DOCTYPE html><title>Sign in</title>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        self.server.agent = self.headers["User-Agent"]
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body, length = self.server.files[self.path]
        self.send_response(200)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Shares(Progress):
    def __init__(self):
        self.by_task = {}

    def start(self, task):
        self.current = self.by_task[task] = []

    def advance(self, share):
        self.current.append(share)


def whole(body):
    return body, len(body)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requested = {OBO_PATH: whole(OBO), GAF_PATH: whole(GAF)}, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("ORDOMICS_GO_URL", server.address + "/")
        monkeypatch.setenv("ORDOMICS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_are_downloaded_once_and_silently(server, capfd, monkeypatch):
    logged = []
    monkeypatch.setattr(logging.Handler, "handle", lambda _, record: logged.append(record))
    obo, gaf = fetch_organism("Yeast", Progress())
    assert (obo.read_bytes(), gaf.read_bytes()) == (OBO, GAF)
    assert fetch_organism("YEAST", Progress()) == (obo, gaf)
    assert server.requested == [OBO_PATH, GAF_PATH]
    assert (*capfd.readouterr(), logged) == ("", "", [])


def test_the_user_agent_names_ordomics(server):
    fetch_organism("yeast", Progress())
    assert server.agent == f"ordomics/{__version__}"


def test_refresh_replaces_the_files(server):
    fetch_organism("yeast", Progress())
    server.files[OBO_PATH] = whole(NEWER_OBO)
    assert fetch_organism("yeast", Progress(), refresh=True)[0].read_bytes() == NEWER_OBO


def test_progress_adds_up_to_one_whether_or_not_the_size_is_known(server):
    server.files[GAF_PATH] = GAF, None
    fetch_organism("yeast", shares := Shares())
    assert list(shares.by_task) == ["Downloading go-basic.obo", "Downloading YEAST-mod.gaf.gz"]
    assert [sum(each) for each in shares.by_task.values()] == pytest.approx([1, 1])
    assert 0 < shares.by_task["Downloading go-basic.obo"][0] < 0.5


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        (OBO_PATH, whole(HTML), "not an OBO file"),
        (OBO_PATH, whole(b""), "not an OBO file"),
        (OBO_PATH, (OBO[:5000], None), "cut short"),
        (OBO_PATH, (OBO[:5000], len(OBO)), "IncompleteRead"),
        (GAF_PATH, whole(HTML), "not a gzip file"),
        (GAF_PATH, whole(GAF[:-4]), "cut short"),
        (GAF_PATH, (GAF, len(GAF) // 2), "cut short"),
        (GAF_PATH, whole(gzip.compress(HTML)), "no GAF annotations"),
        (GAF_PATH, whole(gzip.compress(b"!gaf-version: 2.2\n")), "no GAF annotations"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("earlier", [False, True])
def test_a_bad_download_leaves_the_cache_as_it_was(server, tmp_path, path, answer, cause, earlier):
    if earlier:
        fetch_organism("yeast", Progress())
    before = stored(tmp_path)
    server.files |= {OBO_PATH: whole(NEWER_OBO), path: answer}
    with pytest.raises(InputError, match=cause) as failure:
        fetch_organism("yeast", Progress(), refresh=earlier)
    assert stored(tmp_path) == before
    message = str(failure.value)
    assert f"{server.address}{OBO_PATH}\n  {server.address}{GAF_PATH}\n" in message
    assert "`ontology` and `annotations`" in message
    assert ("earlier download is kept" in message) == earlier


def test_each_organism_asks_for_its_own_annotations(server):
    del server.files[GAF_PATH]
    for organism in get_args(Organism):
        with pytest.raises(InputError, match="404"):
            fetch_organism(organism, Progress())
    assert len(set(server.requested) - {OBO_PATH}) == len(get_args(Organism))


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    with pytest.raises(InputError, match="set ORDOMICS_CACHE"):
        fetch_organism("yeast", Progress())


def test_an_unknown_organism(server):
    with pytest.raises(OptionError, match=r"`organism`.*yeast, human.*'cow'"):
        fetch_organism("cow", Progress())
    assert server.requested == []
