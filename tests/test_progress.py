import threading

import pytest

from ordomics.progress import Progress, map_on_threads


def test_results_keep_the_order_of_the_items():
    assert map_on_threads(str, range(50), 3, Progress()) == [str(n) for n in range(50)]


def test_an_interrupt_drops_the_work_that_has_not_begun():
    class Interrupted(Progress):
        def advance(self, share):
            raise KeyboardInterrupt

    begun = []

    def work(item):
        begun.append(item)
        threading.Event().wait(0.05)

    with pytest.raises(KeyboardInterrupt):
        map_on_threads(work, range(200), 1, Interrupted())
    assert len(begun) < 200
