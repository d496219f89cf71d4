"""Tests of the conversion of RTF and HTML in documents."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.formats.markup import convert_markup
from pharmatag.formats.reading import read
from pharmatag.formats.records import InvalidRecordError
from pharmatag.formats.writing import write

HTML = "<p>Se paut&oacute; <b>heparina</b>.</p>"


@pytest.mark.parametrize(
    ("markup", "expected_text"),
    [
        (r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Paut\'f3 \b litio\b0.\par Alta}", "Pautó litio.\nAlta"),
        (r"{\rtf1 ok \u-10179?\u-8704?}", "ok 😀"),
        pytest.param("<font>" * 300 + "Rash<br>Fever", "Rash\nFever", id="unclosed-tags"),
        (HTML, "Se pautó heparina."),
        ("<div>Hb <LLN and INR >3</div><div><NAME> left</div>", "Hb <LLN and INR >3\n<NAME> left"),
        ("<p>Seen by <TITLE> Ruiz at <TIME>.</p>", "Seen by <TITLE> Ruiz at <TIME>."),
        ("<title>Note</title><p><ADDRESS>, <TITLE> Ruiz</p>", "<ADDRESS>, <TITLE> Ruiz"),
        ("Drugs:\n<b>litio</b>\nwarfarin<br>Rash", "Drugs:\nlitio\nwarfarin\nRash"),
        ("<html><head><style>p {}</style></head><body>Rash</body></html>", "Rash"),
    ],
)
def test_convert_markup_extracts_text(markup, expected_text):
    assert convert_markup(markup)[1] == expected_text


def test_convert_markup_rejects_html_that_would_be_truncated():
    with pytest.raises(InvalidRecordError, match="nested too deeply"):
        convert_markup("<div>" * 3000 + "Rash</div>")


@given(st.lists(st.sampled_from(["<", ">", "&", "&amp;", "{", "<NAME>", " INR ", "5", "\n"])))
def test_convert_markup_ignores_plain_text(parts):
    assert convert_markup("".join(parts)) is None


def test_read_converts_and_reports_unannotated_markup(tmp_path, caplog):
    (tmp_path / "a.txt").write_text(HTML)
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": HTML}))
    assert [document.text for document in read(tmp_path)] == ["Se pautó heparina."] * 2
    assert "offsets refer to the converted text (count: 2)" in caplog.text


@pytest.mark.parametrize("annotations", [True, False])
def test_read_preserves_annotated_markup(tmp_path, annotations):
    (tmp_path / "a.txt").write_text(HTML)
    (tmp_path / "a.ann").write_text("T1\tDrug 22 30\theparina\n")
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": HTML, "entities": [[22, 30, "Drug"]]}))
    (tmp_path / "c.pubtator").write_text(f"c|t|{HTML}\nc\t22\t30\theparina\tDrug\n")
    span = {"value": {"start": 22, "end": 30, "labels": ["Drug"]}, "type": "labels"}
    task = {"data": {"text": HTML}, "annotations": [{"result": [span]}]}
    (tmp_path / "d.json").write_text(json.dumps([task]))
    write(read(tmp_path / "b.jsonl"), tmp_path / "e.bioc.xml")
    assert [document.text for document in read(tmp_path, annotations=annotations)] == [HTML] * 5
