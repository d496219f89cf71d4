"""Steps that apply to the documents of every input format: markup removal and the id check."""

from collections import defaultdict

from pharmatag.document import Document
from pharmatag.formats.markup import convert_markup
from pharmatag.formats.records import LossCounter, ReaderOptions

_BUCKET_COUNT = 1 << 14


def strip_markup(document: Document, origin: str, options: ReaderOptions) -> None:
    """Replace RTF or HTML in `document` with its plain text. `document` must be unannotated."""
    if conversion := convert_markup(document.text):
        language, document.text = conversion
        notice = f"the {language} is converted to plain text; offsets refer to the converted text"
        options.notices.add_loss(origin, notice)


class IdRegistry:
    """A detector of repeated document ids that stores an 8-byte hash per id."""

    def __init__(self, notices: LossCounter) -> None:
        self._notices = notices
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add_id(self, id: str, origin: str) -> None:
        """Record `id`, and add a notice for `origin` if an earlier document has the same id."""
        id_hash = hash(id)
        bucket, digest = self._buckets[id_hash % _BUCKET_COUNT], id_hash.to_bytes(8, signed=True)
        if digest in bucket:
            self._notices.add_loss(
                origin,
                "the id repeats that of an earlier document, and both are retained; "
                "if another field is unique, set --id-field",
            )
        else:
            bucket += digest
