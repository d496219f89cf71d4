"""PharmaCoNER (Gonzalez-Agirre et al. 2019): Spanish clinical cases in brat, officially split."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pharmatag.corpora.reader_utils import SPLITS, Splits
from pharmatag.document import Concept, Document
from pharmatag.errors import InputIssue, IssueHandler, PharmatagError
from pharmatag.formats.brat import COMMENT_ATTRIBUTE
from pharmatag.formats.directories import StandoffPair
from pharmatag.formats.files import InputFile, open_container
from pharmatag.formats.reading import read_standoff_pair
from pharmatag.formats.records import InvalidRecordError, ReaderOptions


def read_splits(source: Path, on_problem: IssueHandler) -> Splits:
    """Read pharmaconer.zip from the directory `source`. The background set is skipped."""
    archive = source / "pharmaconer.zip"
    if not archive.is_file():
        raise PharmatagError(f"{archive}: no such file")
    with open_container(archive) as files:
        splits = {name: list(_read_split(files, name, on_problem)) for name in SPLITS}
    for name, documents in splits.items():
        if not documents:
            raise PharmatagError(f"{archive}: {name}/subtrack1 contains no annotated cases")
    return splits


def _read_split(files: list[InputFile], split: str, on_problem: IssueHandler) -> Iterator[Document]:
    files_by_id: dict[str, dict[str, InputFile]] = {}
    for file in files:
        path = PurePosixPath(file.relative_path)
        if path.match(f"{split}/subtrack1/[!.]*") and path.suffix in (".txt", ".ann"):
            files_by_id.setdefault(path.stem, {})[path.suffix] = file
    for id, files_by_suffix in files_by_id.items():
        origin = next(iter(files_by_suffix.values())).name
        result: Document | InvalidRecordError
        if len(files_by_suffix) < 2:
            result = InvalidRecordError("a case requires both a .txt and an .ann file")
        else:
            pair = StandoffPair(id, origin, files_by_suffix[".txt"], files_by_suffix[".ann"])
            _, result = read_standoff_pair(pair, ReaderOptions(on_problem))
        if not isinstance(result, Document):
            on_problem(InputIssue("record", origin, str(result)))
            continue
        for entity in result.entities:
            if code := entity.attributes.pop(COMMENT_ATTRIBUTE, None):
                entity.concepts = (_parse_concept(str(code)),)
        result.set_entities(result.entities, merge_duplicates=True)
        yield result


def _parse_concept(code: str) -> Concept:
    """Return the concept of a brat comment. The official scorer counts `<null>` as a code."""
    return Concept("ChEBI" if code.upper().startswith("CHEBI:") else "SNOMED-CT", code)
