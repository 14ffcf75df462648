"""Word sense disambiguation: Paper VI's LSTM, a frozen encoder, and two methods without either."""

from emcomm.tasks.text.senses import Instance, read_instances
from emcomm.tasks.wsd.model import Model
from emcomm.tasks.wsd.predictions import Prediction, key_lines, write_predictions
from emcomm.tasks.wsd.scoring import Scores, score
from emcomm.tasks.wsd.training import train

__all__ = [
    "Instance",
    "Model",
    "Prediction",
    "Scores",
    "key_lines",
    "read_instances",
    "score",
    "train",
    "write_predictions",
]
