"""Decompression of gzip, bzip2, xz and Zstandard streams, with a limit on the decompressed size."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Buffer, Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pharmatag.errors import PharmatagError

# The decompressed size is limited to BASE_DECOMPRESSED_BYTES plus MAX_COMPRESSION_RATIO times the
# compressed size. The ratio is 3 to 20 for clinical text, and about 1,000 for a decompression bomb.
BASE_DECOMPRESSED_BYTES = 128_000_000
MAX_COMPRESSION_RATIO = 100
PARQUET_MAGIC = b"PAR1"

Opener = Callable[[], AbstractContextManager[Any]]  # It returns a buffered binary stream.
SizeChecker = Callable[[int, int], None]  # It receives the decompressed and compressed byte counts.

DECOMPRESSORS_BY_SUFFIX: dict[str, Callable[[io.BufferedReader], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}

_BLOCK_BYTES = 1 << 20


class DecompressionError(Exception):
    """An error in compressed data. `InputFile.open` adds the file name."""


@contextmanager
def open_decompressed(
    opener: Opener, suffix: str, check_size: SizeChecker
) -> Iterator[io.BufferedReader]:
    """Yield the content of the stream from `opener`, decompressed with the codec for `suffix`."""
    with opener() as source:
        # A name such as "a.parquet.gz" often refers to the codec of the pages inside the file.
        if source.peek(len(PARQUET_MAGIC)).startswith(PARQUET_MAGIC):
            yield source
            return
        # Decompressing the first block without parsing it detects a decompression bomb quickly.
        probe = _SizeLimitedReader(source, suffix, check_size)
        while source.tell() < _BLOCK_BYTES and probe.read(_BLOCK_BYTES):
            pass
        source.seek(0)
        yield io.BufferedReader(_SizeLimitedReader(source, suffix, check_size))


def check_decompressed_size(file_name: str, decompressed_size: int, compressed_size: int) -> None:
    """Raise PharmatagError if `decompressed_size` exceeds the limit for `compressed_size`."""
    limit = BASE_DECOMPRESSED_BYTES + MAX_COMPRESSION_RATIO * compressed_size
    if decompressed_size > limit:
        raise PharmatagError(
            f"{file_name}: the decompressed size exceeds the limit of {limit:,} bytes for "
            f"{compressed_size:,} compressed bytes; extract the file first if it is trusted"
        )


class _SizeLimitedReader(io.RawIOBase):
    def __init__(self, source: io.BufferedReader, suffix: str, check_size: SizeChecker) -> None:
        self._source, self._check_size = source, check_size
        self._decompressor = DECOMPRESSORS_BY_SUFFIX[suffix](source)
        self._decompressed_size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        try:
            size = self._decompressor.readinto(buffer)
        except EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError:
            raise DecompressionError from None
        self._decompressed_size += size
        self._check_size(self._decompressed_size, self._source.tell())
        return size
