"""A report shows a figure once, though a game may log it under two names."""

import pandas as pd

from emcomm.analysis.population.tables import repeats


def test_a_constant_measure_repeats_only_its_own_reward():
    curves = pd.DataFrame(0.0, range(3), ["held_out_reward", "held_out_accuracy", "entropy"])
    assert repeats(curves, "held_out_accuracy", "held_out_reward")
    assert not repeats(curves, "entropy", "held_out_reward")
