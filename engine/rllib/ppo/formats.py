"""Format 1 stored RLlib's default modules under their own names, with torch's Adam."""

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.populations.game import ROLES

_LAYERS = {
    "hidden": "encoder.actor_encoder.net.mlp.0",
    "output": "pi.net.mlp.0",
    "critic": "encoder.critic_encoder.net.mlp.0",
    "value": "vf.net.mlp.0",
}
_KINDS = {"weight": "weight", "mean": "exp_avg", "square": "exp_avg_sq"}


def upgrade(state: Arrays) -> Arrays:
    """A piece of a checkpoint in today's form, where a layer's bias is its last column."""
    if "speaker.steps" in state:
        return state
    upgraded = {"seats": state["seats"]}
    for role in ROLES:
        upgraded[f"{role}.steps"] = state[f"{role}.pi.net.mlp.0.bias.step"].astype(np.int64)
        for layer, old_layer in _LAYERS.items():
            for kind, old_kind in _KINDS.items():
                matrix = state[f"{role}.{old_layer}.weight.{old_kind}"]
                bias = state[f"{role}.{old_layer}.bias.{old_kind}"]
                upgraded[f"{role}.{layer}.{kind}"] = np.concatenate([matrix, bias[..., None]], -1)
    return upgraded
