import pytest

from ordomics.io import files
from ordomics.io.read import read_matrix


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path, **options)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "_FIRST_BLOCK_LENGTH", 40)
    monkeypatch.setattr(files, "_FIRST_BLOCK_LINES", 4)
    monkeypatch.setattr(files, "_BLOCK_LENGTH", 23)
