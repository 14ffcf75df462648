"""Frozen Hugging Face models, from the `encoders` extra."""

from pathlib import Path
from typing import Any

import torch

from emcomm.experiment.errors import EmcommError, missing_extra


def load_pretrained(
    name: str, preparer: str, model: str, dtype: torch.dtype, wanted: str
) -> tuple[Any, Any]:
    """What prepares a model's inputs, and the model, by hub name or folder.

    `preparer` and `model` name classes of transformers, and `wanted` says in words what the model
    should be. Only safetensors are read, and none of the model's own code runs.
    """
    try:
        import transformers
    except ImportError:
        raise missing_extra("a Hugging Face encoder", "encoders") from None

    source = str(Path(name).expanduser())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        prepare = getattr(transformers, preparer).from_pretrained(source, trust_remote_code=False)
        network, loaded = getattr(transformers, model).from_pretrained(
            source,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=dtype,
            output_loading_info=True,
        )
    except Exception as error:  # the hub's client, safetensors and tokenizers have their own
        cause = " ".join(str(error).split())[:200]
        raise EmcommError(f"cannot load the encoder {name}: {cause}") from None
    if any("pooler" not in key for key in loaded["missing_keys"]):
        raise EmcommError(f"{name} lacks the weights of {wanted}")
    return prepare, network.requires_grad_(False).eval()
