"""Named sweeps, each as a sweep file would give it."""

from emcomm.experiment.settings import Tree
from emcomm.tasks.disentanglement.settings import FIGURE_WEIGHTS

PRESETS: dict[str, Tree] = {
    "lsigma": {
        "task": "disentangle",
        "metric": "tdv",
        "second_metric": "mse",
        "seeds": 10,
        "space": {"penalty_weight": list(FIGURE_WEIGHTS)},
    },
    "color-noise": {
        "metric": "reward",
        "second_metric": "terms",
        "second_goal": "min",
        "seeds": 25,
        "settings": {"preset": "paper1"},
        "space": {"game.perception_noise": [2**power for power in range(1, 9)]},
    },
}
