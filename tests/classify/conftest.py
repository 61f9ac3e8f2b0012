import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in the commands. On small matrices, further threads of BLAS only spin."""
    with threadpool_limits(1):
        yield
