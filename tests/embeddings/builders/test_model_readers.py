import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from sentencepiece import SentencePieceProcessor
from vector_samples import SENTENCES, assert_proportional, train_piece_model

from pharmatag.embeddings.builders.fasttext_training import train_table
from pharmatag.embeddings.builders.importer import build_table
from pharmatag.embeddings.table import VectorTable
from pharmatag.errors import PharmatagError


def build_and_open(source, directory, **options):
    build_table(source, directory / "table", **options)
    return VectorTable.open(directory / "table")


def test_read_spacy_keeps_shared_rows_in_frequency_order(tmp_path, monkeypatch):
    spacy = pytest.importorskip("spacy")
    nlp = spacy.blank("xx")
    nlp.vocab.vectors = spacy.vectors.Vectors(data=np.array([[1, 2], [3, -1], [0, 5]], np.float32))
    rows = {"sol": 2, "astro": 2, "luna": 0, "agent": 1}  # "agent" is a spaCy symbol
    for word, row in rows.items():
        nlp.vocab.vectors.add(nlp.vocab.strings.add(word), row=row)
    package = tmp_path / "packages" / "xx_tiny"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    nlp.to_disk(package / "xx_tiny-1.0")
    monkeypatch.syspath_prepend(package.parent)

    words = list(rows)
    for source in ("xx_tiny", package / "xx_tiny-1.0"):
        table = build_and_open(source, tmp_path)
        assert len(table.rows) == 3
        assert_proportional(table.lookup(words), [nlp.vocab.get_vector(word) for word in words])
    is_known = build_and_open("xx_tiny", tmp_path, max_words=1).lookup(words).any(axis=1)
    assert is_known.tolist() == [True, True, False, False]

    spacy.blank("xx").to_disk(tmp_path / "blank")
    with pytest.raises(PharmatagError, match="has no word vectors"):
        build_and_open(tmp_path / "blank", tmp_path)
    with pytest.raises(PharmatagError, match="not an installed spaCy pipeline"):
        build_and_open("xx_absent", tmp_path, format="spacy")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_read_transformer_averages_cased_subwords(tmp_path, dtype):
    processor = SentencePieceProcessor(model_proto=train_piece_model())
    subwords = ["<pad>", *(processor.id_to_piece(i) for i in range(len(processor)))]
    rows = np.random.default_rng(0).integers(-99, 99, (len(subwords), 4))
    weight = torch.tensor(rows, dtype=getattr(torch, dtype))
    tensors = {"lm_head.bias": torch.ones(4), "roberta.embeddings.word_embeddings.weight": weight}
    save_file(tensors, tmp_path / "model.safetensors")
    tokenizer = {"model": {"type": "Unigram", "vocab": [[subword, 0.0] for subword in subwords]}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    with pytest.raises(PharmatagError, match="no SentencePiece model"):
        build_and_open(tmp_path, tmp_path)
    (tmp_path / "sentencepiece.bpe.model").write_bytes(train_piece_model())

    table = build_and_open(tmp_path, tmp_path)
    words = ["heparina", "125", "β", "pautó"]
    expected = [rows[1:][processor.encode(word)].mean(axis=0) for word in words]
    assert_proportional(table.lookup(words), expected)
    assert (table.lookup(["Heparina"]) != table.lookup(["heparina"])).any()
    assert (
        len(table.rows)
        == sum(not set(subword) & set("боль") for subword in subwords)
        < len(subwords)
    )


def test_read_table_applies_width_and_max_words(tmp_path):
    source = tmp_path / "trained.safetensors"
    train_table(SENTENCES, source, width=8, epochs=1, buckets=500, min_count=1, seed=1)
    words = ["de", "heparina", "heparinas"]
    original = VectorTable.open(source).lookup(words)
    np.testing.assert_allclose(build_and_open(source, tmp_path).lookup(words), original, atol=4e-3)

    table = build_and_open(source, tmp_path, width=3, max_words=1)
    assert table.rows.shape == (501, 3)
    assert table.lookup(words).any(axis=1).all()
