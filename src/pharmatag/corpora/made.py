"""MADE 1.0 (Jagannatha et al. 2019): clinical notes, released under a data use agreement.

A sentence is positive if it contains an ADE that has an `adverse` relation with a drug. Each
document's `meta` counts those relations, and those whose drug is in another sentence.
"""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from math import ceil
from operator import attrgetter
from pathlib import Path

from pharmatag.corpora.reader_utils import Splits, hash_split_key, read_text
from pharmatag.document import Document, Entity, Sentence
from pharmatag.errors import InputIssue, IssueHandler, PharmatagError, make_annotation_warning
from pharmatag.formats import bioc
from pharmatag.formats.files import open_single_file
from pharmatag.formats.records import ReaderOptions
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import tokenize

LABELS = (
    "ADE",
    "Dose",
    "Drug",
    "Duration",
    "Frequency",
    "Indication",
    "Route",
    "SSLIF",
    "Severity",
)

_DEV_PATIENT_DIVISOR = 10
_SUFFIX = ".bioc.xml"


def read_splits(source: Path, on_problem: IssueHandler) -> Splits:
    """Read both releases in `source`. Dev has all documents of a tenth of the training patients."""
    training_release, test_release = _find_releases(source)
    documents = _read_release(training_release, on_problem)
    patients = sorted({document.meta["patient"] for document in documents}, key=hash_split_key)
    if len(patients) < 2:
        raise PharmatagError(
            f"{training_release}: a dev split requires at least 2 patients; found {len(patients)}"
        )
    dev_patients = set(patients[: ceil(len(patients) / _DEV_PATIENT_DIVISOR)])
    return {
        "train": [item for item in documents if item.meta["patient"] not in dev_patients],
        "dev": [item for item in documents if item.meta["patient"] in dev_patients],
        "test": _read_release(test_release, on_problem),
    }


def _find_releases(source: Path) -> tuple[Path, Path]:
    """Return the training and test directories, such as MADE-1.0 and made_test_data."""
    releases = sorted(
        corpus.parent.relative_to(source)
        for corpus in source.glob("*/**/corpus")
        if corpus.with_name("annotations").is_dir() and "__MACOSX" not in corpus.parts
    )
    test_releases = [release for release in releases if "test" in str(release).lower()]
    if (len(releases), len(test_releases)) != (2, 1):
        raise PharmatagError(
            f"{source}: expected two directories that contain corpus/ and annotations/, one with "
            f"'test' in its name; found: {', '.join(map(str, releases)) or 'none'}"
        )
    releases.remove(test_releases[0])
    return source / releases[0], source / test_releases[0]


def _read_release(directory: Path, on_problem: IssueHandler) -> list[Document]:
    text_paths = {path.name: path for path in directory.glob("corpus/[!.]*")}
    bioc_paths = {
        path.name.removesuffix(_SUFFIX): path
        for path in directory.glob(f"annotations/[!.]*{_SUFFIX}")
    }
    for id in sorted(text_paths.keys() ^ bioc_paths.keys()):
        reason = f"a document requires both corpus/{id} and annotations/{id}{_SUFFIX}"
        on_problem(InputIssue("record", str(text_paths.get(id) or bioc_paths[id]), reason))
    if not (ids := sorted(text_paths.keys() & bioc_paths.keys())):
        raise PharmatagError(f"{directory}: the release contains no annotated documents")
    options = ReaderOptions(on_problem)
    documents = [_read_document(text_paths[id], bioc_paths[id], options) for id in ids]
    options.losses.report_losses(on_problem)
    return documents


def _read_document(text_path: Path, bioc_path: Path, options: ReaderOptions) -> Document:
    text = read_text(text_path)  # The offsets count each line ending as one character.
    results = list(bioc.read_xml(open_single_file(bioc_path), options))
    if len(results) != 1:
        raise PharmatagError(f"{bioc_path}: expected one document, found {len(results)}")
    origin, document = results[0]
    if not isinstance(document, Document):
        raise PharmatagError(f"{origin}: {document}")
    document.id, document.text, document.sentences = text_path.name, text, _split_text(text)
    document.meta = {"patient": text_path.name.partition("_")[0]}
    # The order of a relation's nodes is arbitrary, so a drug is always made the head.
    drug_ids = {entity.id for entity in document.entities if entity.label == "Drug"}
    document.relations = [
        replace(relation, head=relation.tail, tail=relation.head)
        if relation.tail in drug_ids and relation.head not in drug_ids
        else relation
        for relation in document.relations or ()
    ]
    _label_sentences(document, options.on_problem)
    entities = [
        item for item in document.entities if _validate_entity(item, text, options.on_problem)
    ]
    if dropped_count := document.set_entities(entities, merge_duplicates=True):
        reason = (
            f"relations that do not join two valid entities are dropped (count: {dropped_count})"
        )
        options.report_warning(origin, reason)
    return document


def _label_sentences(document: Document, on_problem: IssueHandler) -> None:
    """Set the positive sentences and the relation counts. `adverse` may also join two non-drugs."""
    entities_by_id = {entity.id: entity for entity in document.entities}
    document.meta |= {"adverse_relations": 0, "crossing_relations": 0}
    for relation in document.relations or ():
        drug, event = entities_by_id.get(relation.head), entities_by_id.get(relation.tail)
        if not (
            drug
            and event
            and (relation.label, drug.label, event.label) == ("adverse", "Drug", "ADE")
            and event.is_within_bounds(document.text)
        ):
            continue
        event_sentences = _find_overlapping_sentences(event, document.sentences)
        for sentence in event_sentences:
            sentence.positive = True
        document.meta["adverse_relations"] += 1
        drug_sentences = _find_overlapping_sentences(drug, document.sentences)
        if not any(sentence in event_sentences for sentence in drug_sentences):
            document.meta["crossing_relations"] += 1
            reason = f"has its drug at {drug.start} in another sentence, which is not made positive"
            on_problem(make_annotation_warning(event, reason))


def _validate_entity(entity: Entity, text: str, on_problem: IssueHandler) -> bool:
    """Return whether `entity` is valid, and set its mention text from its offsets."""
    if entity.label not in LABELS:
        if entity.label != "PHI":
            on_problem(make_annotation_warning(entity, "is dropped: MADE has no such label"))
        return False
    if not entity.is_within_bounds(text):
        on_problem(make_annotation_warning(entity, "is dropped: it is out of bounds"))
        return False
    entity.text = entity.text.replace("\\n", " ")
    if entity.has_text_mismatch(text):
        reason = "does not match its mention text: the offsets take precedence"
        on_problem(make_annotation_warning(entity, reason))
    entity.text = entity.extract_text(text)
    return True


def _split_text(text: str) -> list[Sentence]:
    tokens = tokenize([text])
    offsets = split_sentences(tokens)
    starts, ends = tokens.starts[offsets[:-1]].tolist(), tokens.ends[offsets[1:] - 1].tolist()
    return [Sentence(start, end, False) for start, end in zip(starts, ends, strict=True)]


def _find_overlapping_sentences(entity: Entity, sentences: list[Sentence]) -> list[Sentence]:
    start_index = bisect_right(sentences, entity.start, key=attrgetter("end"))
    return sentences[start_index : bisect_left(sentences, entity.end, key=attrgetter("start"))]
