import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from vector_samples import train_piece_model

from pharmatag.embeddings.builders.table_writer import VectorStream, iter_blocks, write_table
from pharmatag.embeddings.table import HashIndex, LookupConfig, VectorTable
from pharmatag.errors import PharmatagError

WORDS = ["sol", "Sol", "niño", "▁", "a", "o", "s"]
ROWS = np.random.default_rng(0).normal(size=(57, 19))
CONFIGS = {
    "words": LookupConfig(),
    "ngrams": LookupConfig(kind="ngrams", bucket_count=50, min_ngram_length=3, max_ngram_length=6),
    "pieces": LookupConfig(kind="pieces", normalize_case_and_digits=True),
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    for kind, config in CONFIGS.items():
        blocks = [*iter_blocks(ROWS[:7], WORDS), *iter_blocks(ROWS[7:])]
        model = train_piece_model() if kind == "pieces" else b""
        write_table(
            VectorStream(blocks, config, sentencepiece_model=model),
            directory / kind,
            source_name=kind,
        )
    return {kind: VectorTable.open(directory / kind) for kind in CONFIGS}


def test_lookup_falls_back_to_lowercase(tables):
    table = tables["words"]
    vectors = table.lookup(["Sol", "SOL", "NIÑO", "luna", ""])
    np.testing.assert_array_equal(vectors[:3], table.rows[[1, 0, 2]])
    assert not vectors[3:].any()


@pytest.mark.parametrize("kind", CONFIGS)
@given(st.lists(st.sampled_from([*WORDS, "\ud800", "\0"]) | st.text(max_size=9), max_size=8))
def test_lookup_is_independent_of_batch(tables, kind, words):
    batch_vectors = tables[kind].lookup(words)
    assert (batch_vectors.shape, batch_vectors.dtype) == ((len(words), 19), np.float32)
    assert batch_vectors.tobytes() == b"".join(
        tables[kind].lookup([word]).tobytes() for word in words
    )


def test_open_memory_maps_standard_safetensors_file(tables):
    table = tables["ngrams"]
    assert not table.rows.flags.writeable
    np.testing.assert_array_equal(load_file(table.path)["rows"], table.rows)


def test_write_file_uses_default_permissions(tables, tmp_path):
    (tmp_path / "reference").touch()
    assert tables["words"].path.stat().st_mode == (tmp_path / "reference").stat().st_mode


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_open_rejects_truncated_file(tables, tmp_path, length):
    (tmp_path / "truncated").write_bytes(tables["words"].path.read_bytes()[:length])
    with pytest.raises(PharmatagError, match="truncated: the file is not a vector table"):
        VectorTable.open(tmp_path / "truncated")


def test_open_rejects_out_of_bounds_index(tables, tmp_path):
    table = replace(tables["ngrams"], path=tmp_path / "invalid")
    for overrides in (
        {"index": HashIndex(table.index.keys, table.index.rows + 51)},
        {"config": replace(table.config, bucket_count=58)},
        {"config": replace(table.config, max_ngram_length=2)},
    ):
        replace(table, **overrides).write_file()
        with pytest.raises(PharmatagError, match="corrupt"):
            VectorTable.open(table.path)


def test_open_rejects_other_files_and_versions(tmp_path):
    path = tmp_path / "other"
    with pytest.raises(PharmatagError, match="other: the vector table cannot be opened"):
        VectorTable.open(path)
    save_file({"weight": ROWS}, path)
    with pytest.raises(PharmatagError, match="not a vector table"):
        VectorTable.open(path)
    save_file({"rows": ROWS}, path, {"pharmatag.vectors": json.dumps({"version": 2})})
    with pytest.raises(PharmatagError, match="format version 2"):
        VectorTable.open(path)


def test_lookup_imports_no_slow_library(tables):
    script = (
        "import sys; from pharmatag.embeddings.table import VectorTable;"
        "VectorTable.open(sys.argv[1]).lookup(['sol']);"
        "print({'torch', 'gensim', 'spacy', 'sentencepiece'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tables["ngrams"].path])
    assert output.strip() == b"set()"


def test_write_file_uses_format_1_metadata_keys(tables, tmp_path):
    config = LookupConfig("ngrams", 50, 3, 6, normalize_case_and_digits=True, scale=2.5)
    replace(tables["ngrams"], path=tmp_path / "table", config=config).write_file()
    with safe_open(tmp_path / "table", "numpy") as file:
        assert file.metadata()["pharmatag.vectors"] == (
            '{"version": 1, "kind": "ngrams", "buckets": 50, "shortest_ngram": 3, '
            '"longest_ngram": 6, "folds": true, "gain": 2.5}'
        )
    assert VectorTable.open(tmp_path / "table").config == config
