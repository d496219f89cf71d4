import pytest
import torch

from pharmatag.errors import PharmatagError
from pharmatag.models.huggingface import load_transformer
from pharmatag.sources.huggingface import create_random_encoder


def test_load_transformer_respects_max_layers(tiny_encoder):
    assert len(load_transformer(tiny_encoder, 1).encoder.encoder.layer) == 1


def test_load_transformer_rejects_pickled_weights(tmp_path):
    encoder, tokenizer = create_random_encoder()
    for component in (encoder.config, tokenizer):
        component.save_pretrained(tmp_path)
    torch.save(encoder.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(PharmatagError, match="safetensors"):
        load_transformer(tmp_path, None)


def test_load_transformer_rejects_a_missing_tokenizer(tmp_path):
    create_random_encoder()[0].save_pretrained(tmp_path)
    with pytest.raises(PharmatagError, match="tokenizer"):
        load_transformer(tmp_path, None)
