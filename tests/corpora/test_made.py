import pytest

from pharmatag.corpora.made import LABELS, read_splits
from pharmatag.errors import PharmatagError

TEXT = (
    "Ann took 5 mg zolpidem orally nightly for a week for insomnia.\n"
    "She had a severe skin\nrash. Aspirin gave her nausea. Her cough led to syncope."
)
MENTIONS = {
    "Ann": "PHI",
    "5 mg": "Dose",
    "zolpidem": "Drug",
    "orally": "Route",
    "nightly": "Frequency",
    "a week": "Duration",
    "insomnia": "Indication",
    "severe": "Severity",
    "skin\nrash": "ADE",
    "Aspirin": "Drug",
    "nausea": "ADE",
    "cough": "SSLIF",
    "syncope": "ADE",
}


def format_annotation(mention_text, label, offset=None):
    offset = TEXT.index(mention_text) if offset is None else offset
    escaped_text = mention_text.replace("\n", r"\n")
    return (
        f'<annotation id="{mention_text.split()[-1]}"><infon key="type">{label}</infon>'
        f'<location length="{len(mention_text)}" offset="{offset}"/>'
        f"<text>{escaped_text}</text></annotation>\n"
    )


def format_relation(label, head_id, tail_id):
    return (
        f'<relation id="r"><infon key="type">{label}</infon><node refid="{head_id}" role="a"/>'
        f'<node refid="{tail_id}" role="b"/></relation>\n'
    )


def write_document(release, id, *extra_elements, newline="\n"):
    for directory in ("corpus", "annotations"):
        (release / directory).mkdir(parents=True, exist_ok=True)
    (release / "corpus" / id).write_text(TEXT, newline=newline)
    body = "".join(
        [*(format_annotation(*mention) for mention in MENTIONS.items()), *extra_elements]
    )
    (release / "annotations" / f"{id}.bioc.xml").write_text(
        f"<collection><source/><date/><key/><document><id>{id}</id>"
        f"<passage><offset>0</offset>\n{body}</passage></document></collection>"
    )


def read_test_document(directory, *extra_elements, newline="\n"):
    for id in ("1_1", "2_1"):
        write_document(directory / "MADE_Training", id)
    write_document(
        directory / "made_TEST_data" / "unpacked", "3_9", *extra_elements, newline=newline
    )
    issues = []
    (document,) = read_splits(directory, issues.append)["test"]
    return document, issues


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_made_reader_reads_all_labels_at_their_offsets(tmp_path, newline):
    document, issues = read_test_document(
        tmp_path, format_annotation("cough", "SSLIF"), newline=newline
    )
    assert (document.id, document.text, issues) == ("3_9", TEXT, [])
    assert [(entity.extract_text(TEXT), entity.label) for entity in document.entities] == list(
        MENTIONS.items()
    )[1:]
    assert {entity.label for entity in document.entities} == set(LABELS)
    assert all(
        entity.text == entity.extract_text(TEXT) and "3_9.bioc.xml:" in entity.origin
        for entity in document.entities
    )


def test_made_reader_labels_sentences_from_adverse_relations(tmp_path):
    document, issues = read_test_document(
        tmp_path,
        format_relation("adverse", "zolpidem", "rash"),
        format_relation("adverse", "nausea", "Aspirin"),
        format_relation("adverse", "cough", "syncope"),
        format_relation("adverse", "nausea", "syncope"),
        format_relation("reason", "Aspirin", "syncope"),
    )
    assert [sentence.positive for sentence in document.sentences] == [False, True, True, False]
    assert (
        TEXT[document.sentences[2].start : document.sentences[2].end] == "Aspirin gave her nausea."
    )
    assert [(item.label, item.head, item.tail) for item in document.relations] == [
        ("adverse", "zolpidem", "rash"),
        ("adverse", "Aspirin", "nausea"),
        ("adverse", "cough", "syncope"),
        ("adverse", "nausea", "syncope"),
        ("reason", "Aspirin", "syncope"),
    ]
    assert document.meta == {"patient": "3", "adverse_relations": 2, "crossing_relations": 1}
    assert ["in another sentence" in issue.reason for issue in issues] == [True]


@pytest.mark.parametrize(
    ("extra_element", "reason", "added_count"),
    [
        (format_annotation("week", "Time"), "no such label", 0),
        (
            format_annotation("late", "ADE", 900) + format_relation("adverse", "late", "Aspirin"),
            "out of bounds",
            0,
        ),
        (format_annotation("gave", "ADE", 4), "offsets take precedence", 1),
        (format_relation("adverse", "Aspirin", "absent"), "do not join two valid entities", 0),
    ],
    ids=["type", "range", "mention_text", "relation"],
)
def test_made_reader_reports_invalid_annotations(tmp_path, extra_element, reason, added_count):
    document, issues = read_test_document(tmp_path, extra_element)
    assert reason in issues[0].reason
    assert len(issues) == 1 + (
        "late" in extra_element
    )  # The relation of a dropped entity is reported too.
    assert document.relations == []
    assert len(document.entities) == len(MENTIONS) - 1 + added_count
    assert not any(sentence.positive for sentence in document.sentences)


def test_made_reader_splits_dev_by_patient(tmp_path):
    for index in range(40):
        write_document(tmp_path / "train", f"{index // 2}_{index}")
    write_document(tmp_path / "test", "50_1")
    (tmp_path / "test" / "corpus" / "51_1").write_text(TEXT)
    issues = []
    splits = read_splits(tmp_path, issues.append)
    assert [len(documents) for documents in splits.values()] == [36, 4, 1]
    train, dev = (
        {document.id.split("_")[0] for document in splits[name]} for name in ("train", "dev")
    )
    assert not train & dev
    assert [(issue.kind, issue.origin[-4:]) for issue in issues] == [("record", "51_1")]


@pytest.mark.parametrize(
    ("releases", "message"),
    [
        ([], "two directories .*: none"),
        (["MADE-1.0", "more"], r"'test' in its name; found: MADE-1\.0, more"),
        (["train", "test1", "test2"], "two directories"),
        (["MADE-1.0", "made_test_data"], "MADE-1.0: .* at least 2 patients"),
    ],
)
def test_made_reader_rejects_unexpected_layout(tmp_path, releases, message):
    for release in releases:
        write_document(tmp_path / release, "1_1")
    with pytest.raises(PharmatagError, match=message):
        read_splits(tmp_path, print)
