"""Download and load Hugging Face models."""

import os
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pharmatag.errors import PharmatagError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

# Eager attention is the fastest implementation on a CPU.
ENCODER_OPTIONS = {"attn_implementation": "eager", "dtype": "float32"}


def load_pretrained(
    name: str | Path, max_layers: int | None = None, revision: str | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerFast]:
    """Return the encoder `name`, truncated to its first `max_layers` layers, and its tokenizer.

    `name` is a directory or a Hub repository, and `revision` is a commit, tag or branch of that
    repository. Neither remote code nor pickled weights are loaded.
    """
    transformers = import_transformers()
    options = {"revision": revision or "main", "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if config.is_encoder_decoder:
            raise PharmatagError(
                f"{name}: the model has a decoder too; specify an encoder-only model, such as BERT"
            )
        config.num_hidden_layers = min(filter(None, [config.num_hidden_layers, max_layers]))
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        encoder = transformers.AutoModel.from_pretrained(
            name, config=config, use_safetensors=True, **options, **ENCODER_OPTIONS
        )
    except (OSError, ValueError) as error:
        raise _make_load_error(name, revision, error) from None
    # Without tokenizer files, transformers builds a tokenizer that has only special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise PharmatagError(f"{name}: the model has no tokenizer that returns character offsets")
    return encoder, tokenizer


def download_snapshot(
    name: str | Path, file_names: Iterable[str], revision: str | None = None
) -> Path:
    """Download `file_names` from the Hub repository `name` at `revision`; return their directory.

    If `name` is a local directory, return it unchanged.
    """
    if Path(name).is_dir():
        return Path(name)
    import_transformers()  # installs with huggingface_hub, and disables its telemetry
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(name), revision=revision, allow_patterns=[*file_names]))
    except (OSError, ValueError) as error:
        raise _make_load_error(name, revision, error) from None


def create_random_encoder() -> tuple[PreTrainedModel, PreTrainedTokenizerFast]:
    """Return a tiny, randomly initialized byte-level BERT and its tokenizer, for smoke tests."""
    transformers = import_transformers()
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    subwords = ["[PAD]", "[CLS]", "[SEP]", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    vocabulary = {subword: index for index, subword in enumerate(subwords)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=128,
    )
    torch.manual_seed(0)
    return (
        transformers.BertModel(config),
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer),
    )


def import_transformers() -> ModuleType:
    """Import and return `transformers`, with telemetry, warnings and progress bars disabled."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise, a model without safetensors is sent to a remote conversion service.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        import transformers
    except ImportError:
        raise PharmatagError(
            "a model with a transformer needs `pip install 'pharmatag[transformers]'`"
        ) from None
    transformers.logging.set_verbosity_error()  # a warning would list every truncated layer
    transformers.logging.disable_progress_bar()
    return transformers


def _make_load_error(name: str | Path, revision: str | None, error: Exception) -> PharmatagError:
    reason = str(error).strip().partition("\n")[0]
    return PharmatagError(
        f"{name}: the name is not a directory or a Hugging Face model with safetensors weights "
        f"at revision {revision or 'main'!r}: {reason}"
    )
