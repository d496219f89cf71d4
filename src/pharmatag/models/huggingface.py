"""Conversion between Hugging Face encoders and saved ensemble members."""

import json
from pathlib import Path
from typing import Any

import torch

from pharmatag.artifacts.model import Member
from pharmatag.layers.transformer import TransformerEncoder
from pharmatag.sources.huggingface import ENCODER_OPTIONS, import_transformers, load_pretrained

_WEIGHT_PREFIX = "transformer."


def load_transformer(name: str | Path, max_layers: int | None) -> TransformerEncoder:
    """Load the first `max_layers` layers of the pretrained encoder `name`."""
    encoder, tokenizer = load_pretrained(name, max_layers)
    return TransformerEncoder(encoder, tokenizer.backend_tokenizer)


def serialize_config(transformer: TransformerEncoder) -> dict[str, Any]:
    """Return the configuration and tokenizer of `transformer`, without its source path."""
    config = json.loads(transformer.encoder.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)
    return {"config": config, "tokenizer": transformer.tokenizer.to_str()}


def restore_transformer(member: Member, *, share_memory: bool = True) -> TransformerEncoder:
    """Build the encoder of `member`. With `share_memory`, it uses the member's arrays in place."""
    transformers = import_transformers()
    from tokenizers import Tokenizer

    assert member.transformer_config is not None
    config = transformers.AutoConfig.for_model(**member.transformer_config["config"])
    with torch.random.fork_rng(devices=[]):  # initialization must not advance the caller's RNG
        encoder = transformers.AutoModel.from_config(
            config, trust_remote_code=False, **ENCODER_OPTIONS
        )
    tokenizer = Tokenizer.from_str(member.transformer_config["tokenizer"])
    transformer = TransformerEncoder(encoder, tokenizer)
    state_dict = {
        name.removeprefix(_WEIGHT_PREFIX): torch.from_numpy(weight)
        for name, weight in member.weights.items()
        if name.startswith(_WEIGHT_PREFIX)
    }
    transformer.load_state_dict(state_dict, assign=share_memory)
    return transformer
