"""Functions shared by the corpus readers."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from pharmatag.document import Document, Entity, Relation, Sentence
from pharmatag.errors import PharmatagError

SPLITS = ("train", "dev", "test")
Splits = dict[str, list[Document]]


def hash_split_key(key: str) -> int:
    """Return a hash of `key` that does not depend on the machine or the process."""
    return int(sha256(key.encode()).hexdigest(), 16)


def make_sentence_document(
    id: str,
    text: str,
    entities: list[Entity],
    drug_event_pairs: list[tuple[Entity, Entity]],
    *,
    positive: bool,
) -> Document:
    """Return a one-sentence document with an `adverse_event` relation per (drug, event) pair.

    `id` starts with the article id and an underscore. Duplicates in `entities` are merged.
    """
    for position, entity in enumerate(entities, 1):
        entity.id = f"T{position}"
    document = Document(
        id,
        text,
        sentences=[Sentence(0, len(text), positive)],
        meta={"article": id.partition("_")[0]},
        relations=[
            Relation("adverse_event", drug.id, event.id) for drug, event in drug_event_pairs
        ],
    )
    document.set_entities(entities, merge_duplicates=True)
    return document


def read_text(path: Path) -> str:
    """Read `path` as UTF-8 with universal newlines, so each line ending is one character."""
    try:
        return path.read_text("utf-8")
    except OSError as error:
        raise PharmatagError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise PharmatagError(f"{path}:{line_number}: the line is not valid UTF-8") from None


def iter_nonblank_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the origin and the text of each non-blank line of `path`."""
    content = read_text(path).removeprefix("\ufeff")
    if not content.strip():
        raise PharmatagError(f"{path}: the file is empty")
    for line_number, line in enumerate(content.split("\n"), 1):
        if line.strip():
            yield f"{path}:{line_number}", line
