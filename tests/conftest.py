import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("ORDOMICS_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the reference data is absent; ORDOMICS_TEST_DATA names its folder")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test with `many_cases`, all but the first case are slow."""
    seen = set()
    for item in items:
        if item.get_closest_marker("many_cases"):
            if item.function in seen:
                item.add_marker("slow")
            seen.add(item.function)
