import numpy as np
import pytest

from analysis_lib.threads import in_blocks, thread_map


@pytest.mark.parametrize("n", [0, 1, 7, 8, 22])
def test_blocks_give_every_row_once_and_in_order(n):
    np.testing.assert_array_equal(in_blocks(lambda rows: np.arange(n)[rows], n, 7), np.arange(n))


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda x: 1 / x, [1, 0, 2])
