import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pharmatag import Document, Entity, PharmatagError
from pharmatag.formats.gazetteer import read_gazetteer


def get_mentions(document):
    return [(entity.text, entity.label) for entity in document.entities]


def test_json_reader_yields_document_or_issue_per_line(write_file, read_input):
    valid_lines = [
        '{"text": ""}',
        '{"Text": "   ", "ID": 7.0}',
        '{"text": "a", "id": "007", "x": NaN}',
    ]
    invalid_lines = [
        '{"text": ',
        "[1, 2]",
        "null",
        '{"text": null}',
        '{"id": 1}',
        '{"text": "\\ud800"}',
    ]
    documents, issues = read_input(
        write_file("a.jsonl", "\n".join([*invalid_lines, "", *valid_lines]))
    )
    assert [(document.id, document.text) for document in documents] == [
        ("record-7", ""),
        ("7", "   "),
        ("007", "a"),
    ]
    assert [(issue.kind, issue.origin[-1]) for issue in issues] == [
        ("record", digit) for digit in "123456"
    ]


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[5, 10, "Drug"]]},
        {"entities": [{"start_offset": 5, "end_offset": 10, "label": "Drug"}]},
        {"Spans": [{"Start": "5", "End": 10.0, "Label": "Drug"}], "answer": "accept"},
        {"label": [{"start": 5, "end": 10, "text": "litio", "labels": ["Drug"]}]},
    ],
)
def test_json_reader_accepts_span_key_aliases(write_file, read_input, spans):
    (document,), issues = read_input(
        write_file("a.json", json.dumps([{"text": "Toma litio."} | spans]))
    )
    assert (document.entities, issues) == ([Entity(5, 10, "Drug", "litio")], [])


def test_label_studio_reader_skips_cancelled_annotation(write_file, read_input):
    def make_annotation(label, **fields):
        return {"result": [{"value": {"start": 0, "end": 5, "labels": [label]}}], **fields}

    annotations = [make_annotation("Drug"), make_annotation("Wrong", was_cancelled=True)]
    task = {"id": 3, "data": {"note_id": "n1", "text": "litio"}, "annotations": annotations}
    (document,), issues = read_input(write_file("a.json", json.dumps([task], indent=1)))
    assert (document.id, get_mentions(document), issues) == ("n1", [("litio", "Drug")], [])


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonl": '{"text": "litio", "entities": [{"start": "x"}], "sentences": [3]}'},
        {"a.txt": "litio", "a.ann": "T1 nonsense"},
        {"a.conll": "litio\tnonsense"},
        {"a.PubTator.txt": "1|t|litio\n1\t0\tx"},
        {
            "a.xml": "<collection><document><passage><offset>0</offset><text>litio</text>"
            "<annotation/></passage></document></collection>"
        },
    ],
)
def test_read_reports_malformed_annotations_only_if_requested(write_file, read_input, files):
    path, *_ = [write_file(name, content) for name, content in files.items()]
    assert read_input(path)[1]
    (document,), issues = read_input(path, annotations=False)
    assert (document.text, document.entities, issues) == ("litio", [], [])


@pytest.mark.parametrize(
    "content",
    [
        'id,text,patient\n007,"Toma, sin más",P1\n',
        "ID;Texto;patient\r\n007;Toma, sin más;P1\r\n;;\r\n",
        "note_id\tNOTE TEXT\tpatient\r007\tToma, sin más\tP1",
        'Notes,,\n\nid,text,patient,\n\n007,"Toma, sin más",P1,\n',
        'id, text, patient\n007, "Toma, sin más", P1\n',
        "sep=|\nid|nota|patient\n007|Toma, sin más|P1\nid|nota|patient\n",
    ],
)
def test_csv_reader_detects_delimiter_and_header(write_file, read_input, content):
    expected = Document("007", "Toma, sin más", meta={"patient": "P1"})
    assert read_input(write_file("a.csv", content)) == ([expected], [])


def test_csv_reader_retains_commas_and_blank_text_in_single_column(write_file, read_input):
    documents, _ = read_input(write_file("a.csv", 'text\n""\n   \nSee, note\n"a\r\n\ufeffb"\n'))
    assert [document.text for document in documents] == ["", "   ", "See, note", "a\r\n\ufeffb"]


def test_csv_reader_uses_named_fields(write_file, read_input):
    path = write_file("a.csv", "Episodio,Evolución,text\n1,litio,x\n")
    (document,), _ = read_input(path, text_field="evolucion", id_field="EPISODIO")
    assert document == Document("1", "litio", meta={"text": "x"})
    with pytest.raises(PharmatagError, match="--id-field"):
        read_input(path, id_field="missing")


def test_csv_reader_resumes_after_malformed_row(write_file, read_input):
    documents, issues = read_input(write_file("a.csv", 'id,text\n1,"open\n2,b\n3,c,d\n4\n5,"e"\n'))
    assert [document.id for document in documents] == ["2", "5"]
    assert [issue.origin[-1] for issue in issues] == ["2", "4", "5"]


def test_tsv_reader_accepts_unquoted_cells(write_file, read_input):
    documents, _ = read_input(write_file("a.tsv", 'id\ttext\n1\t"Itchy" he said\n2\t5" wound\n'))
    assert [document.text for document in documents] == ['"Itchy" he said', '5" wound']


@pytest.mark.parametrize("text", ["litio", "Toma litio."])
def test_csv_reader_accepts_third_party_entity_table(write_file, read_input, text):
    (document,), issues = read_input(
        write_file("a.csv", f"doc_id,start,end,label,text\nn,5,10,Drug,{text}")
    )
    assert (document.id, document.entities, issues) == ("n", [Entity(5, 10, "Drug", "litio")], [])


def test_parquet_reader_converts_columns_to_json_values(tmp_path, read_input):
    columns = {
        "ID": [Decimal(7), Decimal(8)],
        "Text": pa.array(["litio", None]).dictionary_encode(),
        "day": [date(2024, 2, 1)] * 2,
        "entities": [[{"start": 0, "end": 5, "label": "Drug"}], []],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    documents, (issue,) = read_input(tmp_path / "a.parquet")
    entities = [Entity(0, 5, "Drug", "litio")]
    assert documents == [Document("7", "litio", entities, meta={"day": "2024-02-01"})]
    assert (issue.kind, issue.origin[-2:]) == ("record", ":2")


@pytest.mark.parametrize(
    "tags", ["B-X I-X B-X O", "I-X I-X B-X O", "B-X E-X S-X O", "B-X L-X U-X O"]
)
def test_conll_reader_decodes_tag_schemes(write_file, read_input, tags):
    lines = [f"{word} NN {tag}" for word, tag in zip("abcd", tags.split(), strict=True)]
    (document,), _ = read_input(write_file("a.conll", "\n".join(lines)))
    assert get_mentions(document) == [("a b", "X"), ("c", "X")]


def test_conll_reader_retains_hashes_and_hyphens(write_file, read_input):
    (document,), _ = read_input(write_file("a.conll.txt", "#\tO\n2\tO\nrash\tB-NO-NORMALIZABLES\n"))
    assert (document.text, get_mentions(document)) == ("# 2 rash", [("rash", "NO-NORMALIZABLES")])


def test_conll_reader_ends_entity_at_sentence_boundary(write_file, read_input):
    (document,), _ = read_input(write_file("a.conll", "-DOCSTART- id=a O\n\na I-X\n\nb I-X\n"))
    assert (document.text, get_mentions(document)) == ("a\nb", [("a", "X"), ("b", "X")])


def test_pubtator_reader_joins_passages_and_rejects_untitled_block(write_file, read_input):
    content = "1|t|Alta.\n1|a|a|b litio\n1\t10\t15\tlitio\tDrug\tD1\n1\tCID\tD1\tD2\n\nx\n\n2|t|B\n"
    (document, next_document), (issue,) = read_input(write_file("a.pubtator", content))
    assert (document.text, get_mentions(document), next_document.text) == (
        "Alta. a|b litio",
        [("litio", "Drug")],
        "B",
    )
    assert (issue.kind, issue.origin[-2:]) == ("record", ":6")


def test_bioc_reader_drops_dangling_relation_and_accepts_missing_text(write_file, read_input):
    xml = b"""<collection><document><id>1_9</id><passage><offset>0</offset>
    <annotation id="a"><infon key="type">Drug</infon><location offset="4" length="5"/></annotation>
    <relation><infon key="type">adverse</infon><node refid="a"/><node refid="b"/></relation>
    </passage></document></collection>"""
    (document,), (issue,) = read_input(write_file("a.xml", xml))
    assert document.entities == [Entity(4, 9, "Drug", id="a")]
    assert document.entities[0].origin.endswith("a.xml:2")
    assert document.relations == []
    assert "head or tail is not an entity" in issue.reason


def test_bioc_reader_shifts_passages_with_zero_offsets(write_file, read_input):
    annotation = {"infons": {"type": "Drug"}, "locations": [{"offset": 0, "length": 5}]}
    passages = [
        {"offset": 0, "text": "Alta."},
        {"offset": 0, "text": "litio", "annotations": [annotation]},
    ]
    (document,), _ = read_input(
        write_file("a.json", json.dumps({"documents": [{"passages": passages}]}))
    )
    assert (document.text, get_mentions(document)) == ("Alta. litio", [("litio", "Drug")])


def test_bioc_reader_rejects_external_entity(write_file, read_input):
    external_path = write_file("external_path", "litio")
    xml = f"""<!DOCTYPE collection [<!ENTITY e SYSTEM "{external_path}">]><collection><document>
    <passage><offset>0</offset><text>&e;</text></passage></document></collection>"""
    with pytest.raises(PharmatagError, match="malformed"):
        read_input(write_file("a.xml", xml))


@pytest.mark.parametrize(
    ("name", "content", "label"),
    [
        ("a.txt", "\ufeff1,3-diol\r\n\r\n ácido  fólico \r\n1,3-diol", None),
        ("a.txt", "name\tlabel\n1,3-diol\tDrug\nácido fólico\tDrug", "Drug"),
        (
            "a.csv",
            "Código;Nombre;Tipo\n1;1,3-diol;Drug\n2;ácido fólico;Drug".encode("cp1252"),
            "Drug",
        ),
        ("a.csv", '"1,3-diol"\r\nácido fólico\r\n', None),
        ("a.tsv", "name\tid\n1,3-diol\t1\nácido fólico\t2", None),
    ],
)
def test_read_gazetteer_accepts_lists_and_tables(write_file, name, content, label):
    assert read_gazetteer(write_file(name, content)) == [
        ("1,3-diol", label),
        ("ácido fólico", label),
    ]


@pytest.mark.parametrize(("name", "content"), [("a.csv", "litio,Drug\n"), ("a.txt", "\n")])
def test_read_gazetteer_rejects_file_without_names(write_file, name, content):
    with pytest.raises(PharmatagError, match="name"):
        read_gazetteer(write_file(name, content))
