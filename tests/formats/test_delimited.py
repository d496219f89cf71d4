"""Tests of the header, quoting, escapes and ids of delimited files."""

import csv
import io
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats.reading import read, read_records

TEXTS = st.lists(st.text('ab1 ,;\t"\\\n', min_size=1).map("Rash{}.".format), min_size=1, max_size=5)
LITERAL_BACKSLASH_TEXTS = [
    r"nausea\rash",
    r"See S:\radiology\new",
    r"See \\nas01\notes",
    r"See C:\Shared files\reports",
    r"Signed by HOSP\tjones",
]


@pytest.fixture
def read_table(tmp_path):
    """Return a function that reads content as (id, text) pairs, or line numbers if rejected."""

    def read_content(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode())
        return [
            (record.id, record.text)
            if isinstance(record, Document)
            else int(record.origin.rpartition(":")[2])
            for record in read_records(tmp_path / name, **options)
        ]

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        "mrn,kind,details\n1,Progress,Rash\n2,Report,Fever\n3,Progress,Cough\n",
        "1,Progress,Rash\n2,Report,Fever\n",
        "A2,Report,Fever\nA3,Progress,Cough\n",
        "Ana,Note,Fever after heparin.\n",
        "mrn,kind,details\n1,ID,Note\n2,CT,Rash\n",
        "Report,Ward notes\nid,comments\n1,Rash\n",
        "Smith,Note,Rash\nJones,Report,Fever\n",
        "Report\nmrn,details\n1,Rash\n",
        'mrn,details\n1,"Rash\nText\nFever"\n',
    ],
)
def test_read_never_uses_data_row_as_header(read_table, content):
    with pytest.raises(PharmatagError, match="--text-field"):
        read_table(content)


@pytest.mark.parametrize("title", ["Report\n\nWard 3\n", "Report,\n,\nExported May 1, 2024\n"])
def test_read_counts_title_rows(read_table, caplog, title):
    assert read_table(f"{title}id,text\n1,Rash\n") == [("1", "Rash")]
    assert "are skipped (count: 2)" in caplog.text


@pytest.mark.parametrize(("header", "name"), [("id,text,ID", "id"), ("id,text,text", "text")])
def test_read_rejects_repeated_text_or_id_column(read_table, header, name):
    with pytest.raises(PharmatagError, match=f"'{name}' is repeated"):
        read_table(f"{header}\n1,Rash,7\n")


def test_read_selects_and_retains_repeated_columns(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,id,name,name\n1,Rash,7,a,b\n")
    meta = {"id": "1", "name": "a", "name.1": "b"}
    assert list(read(tmp_path / "a.csv", id_field="id.1")) == [Document("7", "Rash", meta=meta)]


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n1,Admitted.\nAna Ruiz, 54 y\n2,Stable\n",
        "id,text\n1,Admitted.\n\nPlan:\nWarfarin,5 mg\n2,Stable\n",
        "id\ttext\n1\tAdmitted.\nSodium\t140\n2\tStable\n",
        "id\ttext\n1\tLabs\nSodium\t140\nHbA1c\t7\n2\tStable\n",
        'id,text\n1,"Said "rash".\nAna, 54\nEnd."\n2,Stable\n',
        "id,text,ward\n1,Admitted.\nAna, 54,B\n2,Stable,B\n",
        "id,text\n1,Admitted.\n2024-03-01, rash began\n2,Stable\n",
        "text,id\nAdmitted.\nRash,1\nStable,2\n",
        "text,id\nAdmitted, stable\nRash,1\nStable,2\n",
        "ward,id,text\nB,1,Admitted.\nEnd\nB,2,Stable\n",
    ],
)
def test_read_rejects_split_record_as_unit(read_table, content):
    assert read_table(content) == [2, ("2", "Stable")]


@pytest.mark.parametrize("title", ["Exported May 1, 2024", "Exported,2024"])
def test_read_skips_title_as_wide_as_header(read_table, title):
    assert read_table(f"{title}\npatient,text\nP1,Rash\n") == [("record-1", "Rash")]


def test_read_rejects_split_record_in_partly_quoted_file(read_table):
    assert read_table('id,text\n1,"a, b"\n2,Seen.\nAna Ruiz, rash\n') == [("1", "a, b"), 3]


@pytest.mark.parametrize("rows", ["1,Take\n5, then 10 mg\n", '1,"Dizzy\n2,Wound of 2"\n'])
def test_read_reports_ambiguous_row(read_table, caplog, rows):
    read_table(f"id,text\n{rows}")
    (message,) = caplog.messages
    assert "a row" in message


def test_read_separates_rows_whose_first_column_has_stray_quotes(read_table):
    assert read_table('text\tid\n"Dizzy\t1\n2"\t7\n') == [("1", '"Dizzy'), ("7", '2"')]


def test_read_accepts_leading_space_after_code(read_table):
    assert read_table("id,text\n1,a\nn-2, b\n") == [("1", "a"), ("n-2", " b")]


def test_read_accepts_irregular_ids_in_quoted_file(read_table):
    assert read_table('id,text\n1,"a, b"\nward round,c\n') == [("1", "a, b"), ("ward round", "c")]


@pytest.mark.parametrize("rows", ["3B,1,a\nIntensive care unit,x,b\n", "3,1,a\nUnknown,n 2,b\n"])
@pytest.mark.parametrize("header", ["ward,id,text", "ward,bed,text"])
def test_read_accepts_irregular_keys(read_table, header, rows):
    assert [text for _, text in read_table(f"{header}\n{rows}")] == ["a", "b"]


@pytest.mark.parametrize("delimiter", "\t,|")
def test_read_separates_rows_between_stray_quotes(read_table, delimiter):
    content = 'id,text\n1,"Dizzy\n2,Rash\n3,Wound of 2"\n4,Stable\n'.replace(",", delimiter)
    assert [text for _, text in read_table(content)] == ['"Dizzy', "Rash", 'Wound of 2"', "Stable"]


def test_read_recovers_from_quoting_errors_in_linear_time(read_table):
    content = 'id,text\n0,"a\n' + "".join(f'{index}",x,"y\n' for index in range(1, 20_000))
    start_time = time.process_time()
    assert read_table(content) == list(range(2, 20_002))
    assert time.process_time() - start_time < 5  # Quadratic recovery takes about 45 s.


@pytest.mark.parametrize(
    ("rows", "expected_text"),
    [
        ('1,"Said \\"rash\\".\nAna, 54"', 'Said "rash".\nAna, 54'),
        ('1,"Said \\"rash\\""', 'Said "rash"'),
        ('1,"One\\\ntwo \\"x\\""', 'One\ntwo "x"'),
        ("1\tOne\\\ntwo\\\tthree", "One\ntwo\tthree"),
        ("1\tDrugs:\\r\\nwarfarin\\t5 mg\\\\day", "Drugs:\r\nwarfarin\t5 mg\\day"),
        ('1\t"Itchy" arm\\nRash', '"Itchy" arm\nRash'),
        ("1\tSee C:\\new\\table", "See C:\\new\\table"),
        ("1\tleft\\right and\\or", "left\\right and\\or"),
        *((f"1\t{text}", text) for text in LITERAL_BACKSLASH_TEXTS),
        ('1,"See D:\\"', "See D:\\"),
        ("1,left\\right", "left\\right"),
        ('1,"NULL"', "NULL"),
    ],
)
def test_read_decodes_only_database_escapes(read_table, rows, expected_text):
    header = "id\ttext" if rows[1] == "\t" else "id,text"
    assert read_table(f"{header}\n{rows}\n") == [("1", expected_text)]


def test_read_retains_backslash_after_standard_quoting(read_table):
    content = 'id\ttext\n1\t"Said ""rash"""\n2\tdizziness\\nausea\n'
    assert read_table(content) == [("1", 'Said "rash"'), ("2", r"dizziness\nausea")]


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("id\ttext\n1\t", "Drugs:\n1.\twarfarin\n2.\tdigoxin"),
        ("id\ttext\n77\t", "Drugs:\n1\twarfarin\n2\tdigoxin"),
        ("id\tdate\ttext\n1\t2024-03-01\t", "Labs:\nINR\t5.1\thigh\nK\t3.1\tlow"),
        ("id,text\n1,", "Problems:\n2, rash\n3, fever"),
    ],
)
def test_read_preserves_quoted_note_that_contains_table(read_table, prefix, text):
    assert [note for _, note in read_table(f'{prefix}"{text}"\n')] == [text]


def test_read_treats_null_markers_as_missing_values(tmp_path, read_table):
    content = "id,text,ward\n1,\\N,B\n2,NULL,B\n3,Rash,NULL\n"
    assert read_table(content) == [2, 3, ("3", "Rash")]
    assert list(read_records(tmp_path / "a.csv"))[-1].meta == {"ward": None}


@pytest.mark.parametrize(
    "content",
    [
        "id,text\r\n--,----\r\n1,Rash\r\n\r\n(1 rows affected)\r\n",
        "id  ,text  \n----,------\n   1,Rash  \n\n(1 row affected)\n",
        " id | text \n----+------\n  1 | Rash\n(1 row)\n",
    ],
)
def test_read_skips_sql_client_decoration(read_table, content):
    assert read_table(content) == [("1", "Rash")]


@given(TEXTS, st.sampled_from(",;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_read_preserves_standard_csv(tmp_path_factory, texts, delimiter, quoting):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter, quoting=quoting)
        writer.writerows([("id", "text"), *enumerate(texts)])
    assert [document.text for document in read(path)] == texts


@given(TEXTS)
def test_read_preserves_postgresql_text_format(tmp_path_factory, texts):
    escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})
    texts = [*texts, "Rash.\nFever."]  # Without a line break, an escaped tab is ambiguous.
    path = tmp_path_factory.mktemp("table") / "a.tsv"
    rows = (f"{index}\t{text.translate(escapes)}\n" for index, text in enumerate(texts))
    path.write_text("id\ttext\n" + "".join(rows))
    assert [document.text for document in read(path)] == texts


@pytest.mark.parametrize("name", ["text", "note"])
@pytest.mark.parametrize("period", ["45355,45358", "2019,2021", "2,9"])
def test_read_treats_periods_as_metadata(read_table, name, period):
    content = f"id,start,end,type,{name}\n1,{period},discharge,Rash after amoxicillin.\n"
    assert read_table(content) == [("1", "Rash after amoxicillin.")]


@pytest.mark.parametrize("delimiter", ",\t;|")
def test_read_detects_table_on_standard_input(monkeypatch, delimiter):
    content = "\ufeffid,note\n1,Rash\n2,Fever\n".replace(",", delimiter)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [document.text for document in read("-")] == ["Rash", "Fever"]


def test_read_detects_excel_unicode_text(tmp_path):
    (tmp_path / "a.txt").write_text("Ward 3\t\nid\ttext\n1\tRash\n2\tFever\n", "utf-16")
    for path in (tmp_path, tmp_path / "a.txt"):
        assert [document.text for document in read(path)] == ["Rash", "Fever"]
    assert len(list(read(tmp_path, format="text"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Report, final\nRash, fever\n",
        "Labs\tMay\nid\tnote\n1\tlow\n",
        "Text\nRash\n",
        "Drug\tDose\tNotes\nwarfarin\t5 mg\tcaused a rash\n",
        "Report\tChest X-ray\nResult\tclear\n",
    ],
)
def test_read_keeps_note_that_contains_delimiters(read_table, text):
    assert read_table(text, "a.txt") == [("a", text)]


def test_read_reports_repeated_ids(read_table, caplog):
    assert read_table("id,text\n1,a\n2,b\n1,c\n") == [("1", "a"), ("2", "b"), ("1", "c")]
    (message,) = caplog.messages
    assert "a.csv:4: the id repeats" in message


def test_read_recognizes_qualified_id_column(read_table):
    assert read_table("pat_id,NOTE_CSN_ID,text\n7,901,Rash\n") == [("901", "Rash")]


def test_read_reports_generated_ids(read_table, caplog):
    assert read_table("accession,text\n901,Rash\n") == [("record-1", "Rash")]
    assert "--id-field" in caplog.text
