import threading

import pytest

from w2v_jax.analysis.comparison.pipeline import pipeline


def test_a_pipeline_keeps_the_order_and_few_items_at_a_time():
    made = []
    with pipeline((made.append(n) or n for n in range(50)), lambda n: -n) as series:
        assert [(n, len(made) + n <= 3) for n in series] == [(-n, True) for n in range(50)]


@pytest.mark.parametrize("stage", range(3))
def test_a_failure_at_any_stage_is_raised_and_leaves_no_thread(stage):
    def check(n, at):
        if (n, at) == (4, stage):
            raise KeyError(n)
        return n

    before = set(threading.enumerate())
    items = (check(n, 0) for n in range(9))
    with pytest.raises(KeyError), pipeline(items, lambda n: check(n, 1)) as series:
        for n in series:
            check(n, 2)
    assert set(threading.enumerate()) <= before
