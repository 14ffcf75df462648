"""Parts for games whose messages are sequences of symbols: networks, channels and estimators."""

from emcomm.populations.sequences.channel import Heard, Said, SequenceChannel
from emcomm.populations.sequences.settings import SequenceSettings

__all__ = ["Heard", "Said", "SequenceChannel", "SequenceSettings"]
