"""A frozen encoder's vectors for targets in their contexts, cached on disk."""

import hashlib
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import torch

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.machine import cache_path, require_memory
from emcomm.experiment.progress import progress_bar
from emcomm.tasks.text.encoders import Encoder
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsd.settings import EncodingSettings

_TOKENISERS_BLANK = re.compile(r" (?=[,.;:!?%)\]]|n't\b|'(?:s|re|ve|ll|d|m)\b)|(?<=[(\[$£]) ")
_LETTERS_A_PIECE = 10
_TOKENISED_AT_ONCE = 1000


class Excerpt(NamedTuple):
    pieces: tuple[int, ...]
    start: int
    end: int
    """The target is `pieces[start:end]`."""

    @property
    def key(self) -> bytes:
        return hashlib.sha256(repr(tuple(self)).encode()).digest()[:16]


def _as_written(text: str) -> str:
    """Undo Senseval's tokenisation, which is unlike the text that encoders know."""
    return _TOKENISERS_BLANK.sub("", re.sub(r"\s+", " ", unicodedata.normalize("NFC", text)))


def excerpts(encoder: Encoder, instances: Sequence[Instance], context: int) -> Iterator[Excerpt]:
    reach = (context + 1) * _LETTERS_A_PIECE
    for first in range(0, len(instances), _TOKENISED_AT_ONCE):
        some = instances[first : first + _TOKENISED_AT_ONCE]
        lefts = [_as_written(each.left[-reach:]) for each in some]
        texts = [
            left + each.target[:reach] + _as_written(each.right[:reach])
            for left, each in zip(lefts, some, strict=True)
        ]
        tokenised = encoder.tokenizer(texts, split_special_tokens=True).encodings
        if tokenised is None:
            raise EmcommError("this encoder's tokenizer gives no offsets; choose another encoder")
        for instance, left, pieces in zip(some, lefts, tokenised, strict=True):
            starts, ends = np.array(pieces.offsets).reshape(-1, 2).T
            is_special = np.array(pieces.special_tokens_mask, np.bool_)
            overlaps = (ends > len(left)) & (starts < len(left) + len(instance.target))
            room = encoder.longest - int(is_special.sum())
            if not len(target := np.flatnonzero(overlaps & ~is_special)[:room]):
                raise EmcommError(f"the encoder has no piece for the target of {instance.id}")
            side, places = min(context, (room - len(target)) // 2), np.arange(len(starts))
            kept = is_special | ((places >= target[0] - side) & (places <= target[-1] + side))
            start = int(kept[: target[0]].sum())
            yield Excerpt(tuple(np.array(pieces.ids)[kept].tolist()), start, start + len(target))


def fingerprint(encoder: Encoder) -> str:
    """Of a sample of every weight matrix, the same in bfloat16 and float32."""
    digest = hashlib.sha256()
    for name, weights in sorted(encoder.model.named_parameters()):
        if "pooler" not in name:  # it is random where the checkpoint has none
            sample = weights.flatten()[:: max(1, weights.numel() // 256)]
            digest.update(sample.bfloat16().float().numpy(force=True).tobytes())
    return digest.hexdigest()[:24]


def _open_cache(name: str | None) -> sqlite3.Connection:
    table = "CREATE TABLE IF NOT EXISTS encodings (key BLOB PRIMARY KEY, vector BLOB)"
    if name:
        with suppress(OSError, sqlite3.Error):  # a cache that cannot be kept only costs time
            cache_path("encodings").mkdir(parents=True, exist_ok=True)
            return sqlite3.connect(cache_path("encodings", name), 60).execute(table).connection
    # With no name, SQLite uses a temporary file, so the encodings are not in memory twice.
    return sqlite3.connect("").execute(table).connection


@torch.inference_mode()
def _at_targets(encoder: Encoder, batch: list[Excerpt], arguments: Any, layers: int) -> Any:
    states = encoder.model(**arguments, output_hidden_states=True).hidden_states[-layers:]
    joined = torch.cat(states, -1)
    means = [
        row[each.start : each.end].float().mean(0) for row, each in zip(joined, batch, strict=True)
    ]
    return torch.stack(means).clamp(-6e4, 6e4).half().numpy(force=True)


def encode(
    encoder: Encoder, instances: Sequence[Instance], settings: EncodingSettings, progress: bool
) -> npt.NDArray[np.float16]:
    """`[instances, layers × width]`: the mean over the target's pieces in each of the last layers.

    Every batch is cached as it is done, so an interrupted job loses nothing.
    """
    config = encoder.model.config
    if config.is_encoder_decoder:
        raise EmcommError(f"{config.model_type} has a decoder too; choose a model such as RoBERTa")
    if settings.layers > config.num_hidden_layers:
        raise EmcommError(f"encoding.layers is more than the encoder's {config.num_hidden_layers}")
    width = settings.layers * config.hidden_size
    require_memory(len(instances) * width * 4, "lower encoding.layers, or split the lemmas")
    rows: defaultdict[Excerpt, list[int]] = defaultdict(list)
    for row, excerpt in enumerate(excerpts(encoder, instances, settings.context)):
        rows[excerpt].append(row)
    vectors, missing = np.empty((len(instances), width), np.float16), []
    name = f"{fingerprint(encoder)}-{encoder.model.dtype}-{settings.layers}.sqlite"
    with closing(_open_cache(name if settings.cache else None)) as cache:
        for excerpt, own in rows.items():
            query = "SELECT vector FROM encodings WHERE key = ?"
            if found := cache.execute(query, (excerpt.key,)).fetchone():
                vectors[own] = np.frombuffer(found[0], np.float16)
            else:
                missing.append(excerpt)
        done = len(rows) - len(missing)
        with progress_bar("encoding", len(rows), done, progress and len(missing) > 1) as report:
            for places, arguments in encoder.batches([each.pieces for each in missing]):
                batch = [missing[place] for place in places]
                encoded = _at_targets(encoder, batch, arguments, settings.layers)
                for excerpt, vector in zip(batch, encoded, strict=True):
                    vectors[rows[excerpt]] = vector
                entries = zip((each.key for each in batch), map(bytes, encoded), strict=True)
                with suppress(sqlite3.OperationalError), cache:
                    cache.executemany("INSERT OR REPLACE INTO encodings VALUES (?, ?)", entries)
                report(done := done + len(batch), "")
    return vectors
