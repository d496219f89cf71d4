import numpy as np
import pytest
from vector_samples import assert_proportional

from pharmatag.embeddings.builders import table_writer
from pharmatag.embeddings.builders.table_writer import VectorStream, iter_blocks, write_table
from pharmatag.embeddings.table import VectorTable

WORDS = [f"w{i}" for i in range(50)]
ROWS = np.random.default_rng(0).normal(3, [1, 5, 2, 9, 3, 1], size=(50, 6))


def write_and_look_up(path, rows, width=None):
    write_table(VectorStream(iter_blocks(rows, WORDS)), path, source_name="rows", width=width)
    return VectorTable.open(path).lookup(WORDS)


def test_write_table_fits_pca_on_first_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(table_writer, "BLOCK_ROW_COUNT", 8)
    monkeypatch.setattr(table_writer, "_PCA_ROW_COUNT", 24)
    centered_rows = ROWS - ROWS[:24].mean(axis=0)
    expected = centered_rows @ np.linalg.svd(centered_rows[:24]).Vh[:3].T
    vectors = write_and_look_up(tmp_path / "table", ROWS, 3)
    assert_proportional(vectors, expected * np.sign(expected[0] * vectors[0]))


@pytest.mark.parametrize("width", [None, 6, 300])
def test_write_table_never_increases_width(tmp_path, width):
    assert_proportional(write_and_look_up(tmp_path / "table", ROWS, width), ROWS)


@pytest.mark.parametrize("factor", [1e-9, 1, 1e9])
@pytest.mark.parametrize("width", [None, 2])
def test_write_table_normalizes_scale_and_preserves_zero_rows(tmp_path, factor, width):
    vectors = write_and_look_up(
        tmp_path / "table", ROWS * factor * (np.arange(50) < 40)[:, None], width
    )
    assert np.square(vectors[:40]).mean() == pytest.approx(1, abs=0.01)
    assert not vectors[40:].any()
