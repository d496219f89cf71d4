"""Decoding of input files, with one encoding per file: the user's, or the one chardet detects."""

import codecs
import io
import logging
from collections import defaultdict
from collections.abc import Buffer, Iterator

from pharmatag.errors import PharmatagError

logger = logging.getLogger(__name__)

BOM = "\ufeff"
MAX_DOCUMENT_CHARACTERS = 20_000_000
# This limits a line or a JSON file. The factor allows for escapes and annotations.
MAX_RECORD_BYTES = 8 * MAX_DOCUMENT_CHARACTERS
ENCODING_ERROR = (
    "the data is binary, truncated or not valid in the file's encoding; "
    "if the encoding is wrong, set --encoding"
)

_BLOCK_BYTES = 1 << 16
_CANDIDATE_ENCODINGS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp850", "mac-roman"),
)
_MIN_CONFIDENCE = 0.05  # Below this value, a few words do not distinguish the code pages.
_MIN_CONFIDENCE_RATIO = 1.5  # Another encoding must have this multiple of cp1252's confidence.


def detect_encoding(sample: bytes) -> str:
    """Return the name of the codec for `sample`."""
    # chardet excludes UTF-8 for a single truncated character, which must affect only its record.
    valid_text = sample.decode(errors="ignore")
    invalid_byte_count = len(sample) - len(valid_text.encode())
    multibyte_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    if invalid_byte_count <= multibyte_count and sample.count(0) * 50 <= len(sample):
        return "utf-8"
    import chardet  # The import is slow, and UTF-8 does not need it.

    results = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample),
        include_encodings=_CANDIDATE_ENCODINGS,
        compat_names=False,
    )
    result, confidences = results[0], {item["encoding"]: item["confidence"] for item in results}
    if result["encoding"] == "utf-16":  # A codec with an explicit byte order retains the BOM.
        return "utf-16-le" if sample.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    threshold = max(_MIN_CONFIDENCE, _MIN_CONFIDENCE_RATIO * confidences.get("cp1252", 0))
    return (result["encoding"] or "utf-8") if result["confidence"] >= threshold else "cp1252"


def decode_bytes(data: bytes) -> str:
    """Decode a short value, such as a file name. Retain an invalid byte as a lone surrogate."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "surrogateescape")


class FileDecoder:
    """The decoder of the files of one input. If `encoding` is None, it is detected per file.

    An undecodable byte becomes a lone surrogate, so that only its record is rejected.
    """

    def __init__(self, encoding: str | None = None) -> None:
        try:
            if encoding is not None:
                "a".encode(encoding)
        except LookupError, ValueError:
            raise PharmatagError(
                f"encoding must name a text encoding, such as utf-8 or cp1252, not {encoding!r}"
            ) from None
        self._encoding = encoding
        self._file_names_by_encoding: dict[str, set[str]] = defaultdict(set)

    def decode_file(self, data: bytes, file_name: str) -> str:
        """Return the text of `data` with any BOM. Raise UnicodeError for invalid UTF-16."""
        return data.decode(self._resolve_encoding(data, file_name), "surrogateescape")

    def decode_lines(self, stream: io.BufferedReader, file_name: str) -> Iterator[str]:
        """Yield the lines of `stream`, retaining line endings and any BOM."""
        # Leading ASCII blocks do not identify an encoding, so they are not part of the sample.
        while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_RECORD_BYTES):
            if (
                self._encoding
                or not block.isascii()
                or 0 in block
                or len(block) >= MAX_RECORD_BYTES
            ):
                break
            yield from map(bytes.decode, block.splitlines(keepends=True))
        block += stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES)
        text_stream = io.TextIOWrapper(
            io.BufferedReader(_PrefixedReader(block, stream), _BLOCK_BYTES),
            self._resolve_encoding(block, file_name),
            errors="surrogateescape",
            newline="",
        )
        try:
            while line := text_stream.readline(MAX_RECORD_BYTES):
                if len(line) == MAX_RECORD_BYTES:
                    raise PharmatagError(
                        f"{file_name}: a line exceeds the limit of {len(line):,} bytes"
                    )
                yield line
        except UnicodeError:
            raise PharmatagError(f"{file_name}: {ENCODING_ERROR}") from None

    def log_encodings(self) -> None:
        """Log one warning for each detected encoding other than UTF-8."""
        for encoding, file_names in self._file_names_by_encoding.items():
            logger.warning(
                f"warning: {min(file_names)}: the file is not UTF-8 and is decoded as {encoding}; "
                f"if that is wrong, set --encoding (count: {len(file_names):,})"
            )

    def _resolve_encoding(self, sample: bytes, file_name: str) -> str:
        encoding = self._encoding or detect_encoding(sample)
        if encoding not in ("utf-8", self._encoding):
            self._file_names_by_encoding[encoding].add(file_name)
        return encoding


class _PrefixedReader(io.RawIOBase):
    """A reader of `prefix` and then `stream`, because a pipe cannot seek back to its sample."""

    def __init__(self, prefix: bytes, stream: io.BufferedReader) -> None:
        self._prefix, self._stream = io.BytesIO(prefix), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        return self._prefix.readinto(buffer) or self._stream.readinto1(buffer)
