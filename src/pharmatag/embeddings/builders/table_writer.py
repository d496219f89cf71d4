"""Write a stream of vectors as a table: reduce the width by PCA, scale, and convert to float16.

Rows are processed in blocks, so memory use does not grow with the size of the matrix.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pharmatag.embeddings.subword_hashing import hash_words
from pharmatag.embeddings.table import HashIndex, LookupConfig, VectorTable
from pharmatag.errors import PharmatagError
from pharmatag.text.characters import normalize_word

BLOCK_ROW_COUNT = 10_000  # the first block, with the most frequent words, determines the scale
_PCA_ROW_COUNT = 100_000  # the sample size of fastText's `reduce_model`
_MAX_FLOAT16 = np.finfo(np.float16).max

Float32Array = NDArray[np.float32]


class VectorBlock(NamedTuple):
    rows: Float32Array
    words: Sequence[str] = ()  # one word per row, or empty


@dataclass(frozen=True, slots=True)
class VectorStream:
    """The output of a vector reader.

    Blocks with words precede blocks without. If `index` is set, it replaces the blocks' words.
    """

    blocks: Iterable[VectorBlock]
    config: LookupConfig = field(default_factory=LookupConfig)
    index: HashIndex | None = None
    sentencepiece_model: bytes = b""


def iter_blocks(
    matrix: np.ndarray, words: Sequence[str] = (), row_indices: Sequence[int] | None = None
) -> Iterator[VectorBlock]:
    """Yield the rows of `matrix` at `row_indices` (default: all) as float32 blocks."""
    for start in range(0, len(matrix if row_indices is None else row_indices), BLOCK_ROW_COUNT):
        block_slice = slice(start, start + BLOCK_ROW_COUNT)
        rows = matrix[block_slice if row_indices is None else row_indices[block_slice]]
        if rows.dtype == np.uint16:  # bfloat16 bits are the upper half of a float32
            rows = (rows.astype(np.uint32) << 16).view(np.float32)
        yield VectorBlock(np.asarray(rows, np.float32), words[block_slice])


def build_index(words: Sequence[str], row_indices: NDArray[np.int64]) -> HashIndex:
    """Map `words` to `row_indices`. If words are equal after normalization, the first is used."""
    keys, first_indices = np.unique(
        hash_words([normalize_word(word) for word in words]), return_index=True
    )
    return HashIndex(keys, row_indices[first_indices].astype(np.int32))


def write_table(
    vectors: VectorStream, output_path: Path, *, source_name: str, width: int | None = None
) -> None:
    """Write `vectors` to `output_path`, with at most `width` columns. Errors name `source_name`."""
    blocks = _iter_validated_blocks(vectors.blocks, source_name)
    sample_blocks: list[VectorBlock] = []
    for block in blocks:
        sample_blocks.append(block)
        if sum(len(block.rows) for block in sample_blocks) >= _PCA_ROW_COUNT:
            break
    if not any(block.rows.any() for block in sample_blocks):
        raise PharmatagError(f"{source_name}: the input contains no nonzero vectors")
    project_rows = _fit_pca([block.rows for block in sample_blocks], width)
    first_rows = project_rows(sample_blocks[0].rows)
    scale = np.float32(1 / _compute_root_mean_square(first_rows))

    words: list[str] = []
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=output_path.parent) as temporary_file:
        for block in chain(sample_blocks, blocks):
            scaled_rows = (project_rows(block.rows) * scale).clip(-_MAX_FLOAT16, _MAX_FLOAT16)
            temporary_file.write(scaled_rows.astype("<f2").tobytes())
            words.extend(block.words)
        temporary_file.flush()
        table = VectorTable(
            output_path,
            vectors.config,
            vectors.index or build_index(words, np.arange(len(words))),
            np.asarray(np.memmap(temporary_file, "<f2", "r")).reshape(-1, first_rows.shape[1]),
            np.frombuffer(vectors.sentencepiece_model, np.uint8),
        )
        if vectors.config.kind == "ngrams" and words:
            bag_scale = 1 / _compute_root_mean_square(table.lookup(words[:BLOCK_ROW_COUNT]))
            table = replace(table, config=replace(vectors.config, scale=float(f"{bag_scale:.4g}")))
        table.write_file()


def _iter_validated_blocks(
    blocks: Iterable[VectorBlock], source_name: str
) -> Iterator[VectorBlock]:
    """Yield `blocks`, and raise `PharmatagError` at the first NaN or infinite value."""
    row_count = 0
    for block in blocks:
        if not (is_finite := np.isfinite(block.rows).all(axis=1)).all():
            row_number = row_count + is_finite.argmin() + 1
            raise PharmatagError(f"{source_name}: vector {row_number} has a non-finite value")
        row_count += len(block.rows)
        yield block


def _fit_pca(
    matrices: list[Float32Array], width: int | None
) -> Callable[[Float32Array], Float32Array]:
    """Return the projection onto the first `width` principal axes of the rows of `matrices`.

    A zero row represents an unknown word, so the fit ignores it and the projection preserves it.
    """
    if width is None or width >= matrices[0].shape[1]:
        return lambda rows: rows
    row_count, row_sum, gram_matrix = 0, np.zeros(1), np.zeros(1)
    for matrix in matrices:
        nonzero_rows = matrix[matrix.any(axis=1)].astype(np.float64)
        row_count += len(nonzero_rows)
        row_sum = row_sum + nonzero_rows.sum(0)
        gram_matrix = gram_matrix + nonzero_rows.T @ nonzero_rows
    mean = row_sum / row_count
    axes = np.linalg.eigh(gram_matrix / row_count - np.outer(mean, mean))[1][:, ::-1][:, :width]
    # An eigenvector's sign is arbitrary, so make its largest component positive.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(width)])
    return lambda rows: np.where(rows.any(axis=1, keepdims=True), (rows - mean) @ axes, 0).astype(
        np.float32
    )


def _compute_root_mean_square(rows: Float32Array) -> float:
    """Return the root mean square of the nonzero `rows`, or 1 if all rows are zero."""
    rows = rows[rows.any(axis=1)]
    return float(np.sqrt(np.square(rows, dtype=np.float64).mean())) if len(rows) else 1.0
