"""Construction of `TrainingResources` from a user's files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pharmatag.config.preprocessing import PreprocessingConfig
from pharmatag.config.resource_paths import CORPUS_VECTORS_FILE
from pharmatag.document import Document, collect_labels
from pharmatag.embeddings.builders.fasttext_training import train_table
from pharmatag.embeddings.builders.importer import build_table
from pharmatag.embeddings.lexicon import MAX_GAZETTEERS
from pharmatag.embeddings.privacy import PRIVATE_MIN_DOCUMENTS
from pharmatag.errors import IssueHandler, PharmatagError
from pharmatag.formats.gazetteer import read_gazetteer
from pharmatag.formats.reading import read
from pharmatag.weak_supervision.gazetteer import collect_frequent_mentions, filter_ambiguous_entries
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry
from pharmatag.weak_supervision.matching import GazetteerMatcher
from pharmatag.weak_supervision.overlap import OverlapFilter
from pharmatag.weak_supervision.supervision import write_supervision

_MAX_IMPORTED_WORDS = 500_000  # bounds the size of the model, which contains the table
_DEFAULT_GAZETTEER_LABEL = "names"


class ResourcePaths(NamedTuple):
    """A user's optional files. The field names are option names, and file names in a study."""

    text: Path | None = None
    names: Path | None = None
    vectors: Path | None = None


def write_resources(
    directory: Path,
    splits: Mapping[str, Sequence[Document]],
    paths: ResourcePaths,
    config: PreprocessingConfig,
    *,
    on_problem: IssueHandler,
    with_vectors: bool = True,
    with_noisy_text: bool = True,
    unlabelled_field: str | None = None,
    encoding: str | None = None,
) -> None:
    """Write the gazetteers, the noisy text and the vector table to `directory`.

    Without `paths.vectors`, the vectors are trained on the train split and on `paths.text`.
    Unlabelled documents that overlap another split are skipped.
    """
    train = splits["train"]

    def iter_unlabelled_documents() -> Iterator[Document]:
        if paths.text is None:
            return
        # Ids are ignored, because unrelated files can use the same ids.
        overlap_filter = OverlapFilter(
            Document("held out", document.text)
            for name, documents in splits.items()
            if name != "train"
            for document in documents
        )
        try:
            for document in read(
                paths.text,
                annotations=False,
                on_problem=on_problem,
                text_field=unlabelled_field,
                encoding=encoding,
            ):
                if not overlap_filter.find_overlap(Document("", document.text)):
                    yield document
        except PharmatagError as error:
            raise PharmatagError(str(error).replace("--text-field", "--unlabelled-field")) from None

    entries = _load_gazetteer_entries(paths.names, train, encoding) if paths.names else []
    uncovered_labels = set(collect_labels(train)) - {entry.label for entry in entries}
    entries += collect_frequent_mentions(train, uncovered_labels, min_count=config.min_mentions)
    labels = {entry.label for entry in entries}
    noisy_count = config.max_noisy_documents if with_noisy_text else 0
    write_supervision(
        directory,
        filter_ambiguous_entries(entries, train, case_insensitive_labels=labels),
        train=train,
        unlabelled=islice(iter_unlabelled_documents(), noisy_count),
        case_insensitive_labels=labels,
    )
    if with_vectors and paths.vectors:
        build_table(paths.vectors, directory / CORPUS_VECTORS_FILE, max_words=_MAX_IMPORTED_WORDS)
    elif with_vectors:
        texts = (document.text for document in chain(train, iter_unlabelled_documents()))
        train_table(
            texts,
            directory / CORPUS_VECTORS_FILE,
            seed=0,
            min_documents=PRIVATE_MIN_DOCUMENTS,
            **config.vectors.model_dump(),
        )


def _load_gazetteer_entries(
    path: Path, train: Sequence[Document], encoding: str | None
) -> list[GazetteerEntry]:
    """Read `path`. A label that `train` lacks maps to the most frequent label of its matches."""
    corpus_labels = {label.lower(): label for label in collect_labels(train)}
    entries = [
        GazetteerEntry(name, label or _DEFAULT_GAZETTEER_LABEL, "list")
        for name, label in read_gazetteer(path, encoding)
    ]
    label_counts: dict[str, Counter[str]] = {entry.label: Counter() for entry in entries}
    matcher = GazetteerMatcher(entries, case_insensitive_labels=set(label_counts))
    for match in matcher.find_matches([document.text for document in train]):
        entities = (e for e in train[match.document_index].entities if e.start == match.start)
        label_counts[entries[match.entry_index].label].update(entity.label for entity in entities)
    label_map = {
        label: corpus_labels.get(label.lower())
        or max(counts, key=counts.__getitem__, default=label)
        for label, counts in label_counts.items()
    }
    if (label_count := len(set(label_map.values()))) > MAX_GAZETTEERS:
        raise PharmatagError(f"{path}: {label_count} labels exceed the limit of {MAX_GAZETTEERS}")
    return [entry._replace(label=label_map[entry.label]) for entry in entries]
