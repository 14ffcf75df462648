import pandas as pd
import pytest

from emcomm.analysis.statistics.significance import paired_test, paired_tests


def test_small_samples_get_the_exact_probability():
    test = paired_test([2, 3, 4, 5, 6], [1, 1, 1, 1, 1])
    assert (test.difference, test.p, test.wins, test.losses) == (3, 2 / 2**5, 5, 0)
    assert 1 <= test.difference_low < 3 < test.difference_high <= 5
    assert paired_test([1, 2], [1, 2]).p == 1
    assert paired_test([1, 0], [0, 1], weights=[3, 1]).difference == 0.5


def test_rows_are_paired_by_topic_and_corrected_by_holm():
    scores = {"a": range(6), "b": range(1, 7), "c": [1, 0, 3, 2, 5, 4]}
    rows = [(method, topic, s) for method in scores for topic, s in enumerate(scores[method])]
    table = pd.DataFrame(rows, columns=["method", "topic", "f"]).sample(frac=1, random_state=0)
    tests = paired_tests(table, "method", "topic", "f", [("c", "a"), ("b", "a")])
    assert tests.difference.tolist() == [0, 1]
    assert tests.p_holm.tolist() == pytest.approx([1, 2 * 2 / 2**6])
