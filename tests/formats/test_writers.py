import csv

import pytest
from lxml import html
from typer.testing import CliRunner

from pharmatag import Document, Entity, PharmatagError, Sentence
from pharmatag.cli.exit_codes import EXIT_RECORDS_REJECTED
from pharmatag.cli.main import app
from pharmatag.formats import jsonl
from pharmatag.formats.writing import resolve_output_format, write

DOCUMENT = Document("n", "Toma litio.", [Entity(5, 10, "Drug", "litio")])
NESTED = Document("n", "receptor de insulina", [Entity(0, 20, "P"), Entity(12, 20, "P")])
DISCONTINUOUS = Document("n", "vitaminas A y D", [Entity(0, 15, "N", fragments=((0, 9), (14, 15)))])


def collect_write_warnings(documents, path):
    issues = []
    write(documents, path, on_problem=issues.append)
    return [issue.reason for issue in issues]


def test_encode_document_omits_unset_keys():
    document = Document("n", "a", [Entity(0, 1, "X", "a")], [Sentence(0, 1)])
    assert jsonl.encode_document(document) == (
        b'{"id":"n","text":"a","entities":[{"start":0,"end":1,"label":"X","text":"a"}],'
        b'"sentences":[{"start":0,"end":1,"positive":null,"score":null}]}\n'
    )


@pytest.mark.parametrize(
    ("document", "line"),
    [
        (DISCONTINUOUS, "T1\tN 0 9;14 15\tvitaminas D\n"),
        (
            Document("n", "Toma ácido\nfólico.", [Entity(5, 17, "N")]),
            "T1\tN 5 10;11 17\tácido fólico\n",
        ),
    ],
)
def test_brat_writer_writes_fragments(tmp_path, read_input, document, line):
    assert collect_write_warnings([document], tmp_path / "out") == []
    assert (tmp_path / "out/n.ann").read_text("utf-8") == line
    assert read_input(tmp_path / "out")[0][0].entities[0].spans == document.entities[0].spans


def test_brat_writer_sanitizes_file_names(tmp_path, read_input):
    ids = ["../up", "a", "a", ".hidden", "README", "x" * 300]
    assert len(collect_write_warnings([Document(id, id) for id in ids], tmp_path / "out")) == 4
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert sorted(document.text for document in read_input(tmp_path / "out")[0]) == sorted(ids)


@pytest.mark.parametrize(
    ("name", "document", "expected_reason"),
    [
        ("a.conll", NESTED, "overlaps"),
        ("a.conll", DISCONTINUOUS, "discontinuous"),
        ("a.conll", Document("n", "heparina", [Entity(0, 3, "X")]), "X at 0-3"),
        ("brat", Document("n", "a", [Entity(0, 1, "Side effect")]), "Side_effect"),
        ("brat", Document("n", "a\n", [Entity(0, 2, "X")]), "line break"),
        ("brat", Document("n", "a", [Entity(0, 1, "X", score=0.5)]), "scores"),
        ("a.xml", Document("n", "a", sentences=[Sentence(0, 1, True)]), "sentence labels"),
    ],
)
def test_write_reports_unsupported_values(tmp_path, name, document, expected_reason):
    (reason,) = collect_write_warnings([document], tmp_path / name)
    assert expected_reason in reason


def test_bioc_writer_replaces_control_characters_without_shifting_offsets(tmp_path, read_input):
    (reason,) = collect_write_warnings(
        [Document("n", "Toma\x0clitio.", DOCUMENT.entities)], tmp_path / "a.xml"
    )
    assert "control characters" in reason
    assert read_input(tmp_path / "a.xml") == ([DOCUMENT], [])


def test_csv_writer_includes_every_document_and_escapes_formulas(tmp_path, read_input):
    sentences = [Sentence(0, 4, False, 0.25), Sentence(5, 9, True, 0.75)]
    documents = [Document("@a", "=1+1 Rash", [Entity(0, 4, "X")], sentences), Document("b", "")]
    write(documents, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = [(row["id"], row["text"], row["sentence_positive"]) for row in csv.DictReader(file)]
    assert rows == [("'@a", "'=1+1", "false"), ("'@a", "", "true"), ("b", "", "")]
    with pytest.raises(PharmatagError, match="has no document text"):
        read_input(tmp_path / "a.csv", annotations=False)


def test_html_writer_escapes_text(tmp_path):
    markup = '"><script>alert(1)</script>'
    entities = [Entity(0, 12, markup), Entity(5, 20, "Drug"), Entity(90, 95, "Drug", markup)]
    document = Document(markup, markup, entities, [Sentence(3, 15, True)], {markup: markup})
    write([document], tmp_path / "a.html")
    page = html.parse(tmp_path / "a.html")
    assert not page.xpath("//script | //*[@src or @href]")
    assert page.xpath("//article/p[not(@class)]")[0].text_content() == markup
    assert "".join(page.xpath("//mark/text()")) == markup[:20]
    assert "".join(page.xpath("//span//text()")) == markup[3:15]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet", "a.xml", "a.jsonl.gz", "brat"])
def test_write_preserves_existing_output_on_error(tmp_path, read_input, name):
    def iter_until_error():
        yield NESTED
        raise PharmatagError("truncated")

    write([DOCUMENT], tmp_path / name)
    with pytest.raises(PharmatagError, match="truncated"):
        write(iter_until_error(), tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / name]
    assert read_input(tmp_path / name)[0][0].entities == DOCUMENT.entities


def test_brat_writer_replaces_only_unmodified_output(write_file, tmp_path):
    write_file("gold/n.txt", "litio")
    write_file("gold/n.ann", "")
    with pytest.raises(PharmatagError, match="did not write"):
        resolve_output_format(tmp_path / "gold", None)

    write([DOCUMENT], tmp_path / "out")
    assert write([NESTED], tmp_path / "out") == 1
    annotation_path = tmp_path / "out/n.ann"
    annotation_path.write_text("")
    with pytest.raises(PharmatagError, match="modified"):
        write([DOCUMENT], tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.xlsx", None), ("a.jsonl", "excel"), ("file/a.jsonl", None), ("file", None), (".", "csv")],
)
def test_resolve_output_format_rejects_invalid_path(write_file, tmp_path, name, format):
    write_file("file", "")
    with pytest.raises(PharmatagError):
        resolve_output_format(tmp_path / name, format)


def test_convert_logs_counts_and_rejected_records(write_file, tmp_path, read_input):
    source = write_file(
        "a.jsonl", '{"id": "n", "text": "Toma litio.", "label": [[5, 10, "Drug"]]}\nZubiri'
    )
    result = CliRunner().invoke(app, ["convert", str(source), "--out", str(tmp_path / "out")])
    assert result.exit_code == EXIT_RECORDS_REJECTED
    assert "a.jsonl:2: the record is not valid JSON" in result.stderr
    assert "Documents: 1; entities read: 1; records rejected: 1" in result.stderr
    assert "Zubiri" not in result.output
    assert read_input(tmp_path / "out") == ([DOCUMENT], [])


def test_convert_refuses_to_overwrite_input(write_file):
    source = write_file("a.csv", "text\nlitio\n")
    result = CliRunner().invoke(app, ["convert", str(source), "--out", str(source)])
    assert isinstance(result.exception, PharmatagError)
    assert source.read_text() == "text\nlitio\n"
