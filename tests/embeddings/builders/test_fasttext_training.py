import os
import random
import subprocess
import sys

import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes

from pharmatag.embeddings.builders.fasttext_training import train_table
from pharmatag.embeddings.table import VectorTable
from pharmatag.errors import PharmatagError

OPTIONS = {"width": 8, "epochs": 2, "buckets": 1000, "min_count": 1, "seed": 1}


def train_and_open(texts, path, **options):
    train_table(texts, path, **OPTIONS | options)
    return VectorTable.open(path)


def test_train_table_embeds_cooccurring_words_similarly(tmp_path):
    rng = random.Random(0)
    topics = [["".join(rng.sample("abcdefghijklmnop", 4)) for _ in range(20)] for _ in range(2)]
    texts = [" ".join(rng.choices(topics[i % 2], k=40)) for i in range(300)]
    vectors = train_and_open(texts, tmp_path / "table", epochs=10).lookup(topics[0] + topics[1])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = vectors @ vectors.T
    assert min(similarity[:20, :20].min(), similarity[20:, 20:].min()) > similarity[:20, 20:].max()


def test_train_table_zeroes_untrained_buckets(tmp_path):
    table = train_and_open(["Sal, sal."], tmp_path / "table")
    trained_buckets = {
        bucket for word in ("Sal", ",", "sal", ".") for bucket in ft_ngram_hashes(word, 3, 6, 1000)
    }
    assert len(table.rows) == 4 + 1000
    assert set(np.flatnonzero(table.rows[4:].any(axis=1))) == trained_buckets


def test_train_table_stops_reading_at_max_tokens(tmp_path):
    texts = iter(["uno dos", "", "tres cuatro cinco", "seis"])
    assert len(train_and_open(texts, tmp_path / "table", max_tokens=4).index.keys) == 4
    assert list(texts) == ["seis"]


@pytest.mark.parametrize("texts", [[], [""], ["nada se repite"]])
def test_train_table_rejects_empty_vocabulary(tmp_path, texts):
    with pytest.raises(PharmatagError, match="no word occurs 2 times"):
        train_and_open(texts, tmp_path / "table", min_count=2)


def test_train_table_is_deterministic_across_processes(tmp_path):
    texts = ["La niña tomó heparina. El niño tomó agua."] * 200
    script = (
        "import pathlib, sys;"
        "from pharmatag.embeddings.builders.fasttext_training import train_table;"
        f"train_table({texts!r}, pathlib.Path(sys.argv[1]), **{OPTIONS!r})"
    )
    command = [sys.executable, "-c", script, tmp_path / "subprocess"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "123"})
    expected = (tmp_path / "subprocess").read_bytes()
    assert train_and_open(texts, tmp_path / "same").path.read_bytes() == expected
    assert train_and_open(texts, tmp_path / "other", seed=2).path.read_bytes() != expected


def test_train_table_reports_missing_gensim(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(PharmatagError, match=r"python -m pharmatag\.install_gensim"):
        train_and_open(["Sal, sal."], tmp_path / "table")
