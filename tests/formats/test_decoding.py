"""Tests of encoding detection and of the `encoding` argument."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.errors import PharmatagError
from pharmatag.formats.decoding import FileDecoder
from pharmatag.formats.gazetteer import read_gazetteer
from pharmatag.formats.reading import read

SPANISH = "Tras la administración de ácido fólico, el niño presentó una erupción cutánea."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, SPANISH) for name in ("cp1252", "mac-roman", "cp850", "utf-16-le", "utf-16-be")),
        ("cp1252", SPANISH.upper()),
        ("cp1252", "Levothyroxine 50 µg daily caused a rash."),
        ("cp1252", "38 ºC y 5 µg"),
        ("cp1252", "Reação a “MAÇÃ” pela MANHÃ… é leve"),
        ("cp1250", "Po podaniu heparyny wystąpiła wysypka, która ustąpiła następnego dnia."),
        ("cp1250", "Podano heparynę; wysypka ustąpiła. Léčba warfarinem způsobila krvácení."),
        ("cp1251", "После приёма гепарина появилась сыпь."),
    ],
)
def test_read_detects_and_reports_encoding(tmp_path, caplog, encoding, text):
    (tmp_path / "a.csv").write_bytes(f'id,text\n1,"{text}"\n'.encode(encoding))
    (tmp_path / "b.txt").write_bytes(text.encode(encoding))
    assert [document.text for document in read(tmp_path)] == [text, text]
    (message,) = caplog.messages
    assert f"decoded as {encoding};" in message
    assert "(count: 2)" in message


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_read_detects_encoding_after_long_ascii_prefix(tmp_path, caplog, encoding):
    path = tmp_path / "a.csv"
    path.write_bytes(("text\n" + f"{'a' * 999}\n" * 500 + SPANISH).encode(encoding))
    assert [document.text for document in read(path)] == ["a" * 999] * 500 + [SPANISH]
    assert bool(caplog.messages) == (encoding != "utf-8")


def test_read_rejects_only_record_with_truncated_character(tmp_path):
    path, issues = tmp_path / "a.csv", []
    path.write_bytes("id,text\n1,reacció".encode()[:-1] + "\n2,5 µg\n".encode())
    assert [document.text for document in read(path, on_problem=issues.append)] == ["5 µg"]
    assert [issue.origin for issue in issues] == [f"{path}:2"]


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
def test_read_uses_explicit_encoding(tmp_path, caplog, name):
    content = {"a.csv": "text\nηπαρίνη", "a.txt": "ηπαρίνη", "a.jsonl": '{"text": "ηπαρίνη"}'}[name]
    (tmp_path / name).write_bytes(content.encode("cp1253"))
    for path in (tmp_path, tmp_path / name):
        assert [document.text for document in read(path, encoding="cp1253")] == ["ηπαρίνη"]
    assert caplog.messages == []


def test_read_gazetteer_uses_explicit_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes("ηπαρίνη".encode("cp1253"))
    assert read_gazetteer(tmp_path / "a.txt", "cp1253") == [("ηπαρίνη", None)]


@pytest.mark.parametrize("encoding", ["latin-99", "hex", ""])
def test_decoder_rejects_unknown_encoding(encoding):
    with pytest.raises(PharmatagError, match=f"not {encoding!r}"):
        FileDecoder(encoding)


@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1)), st.sampled_from([0, 65_534, 131_070])
)
def test_decode_lines_matches_universal_newlines(text, prefix_length):
    text = "a" * prefix_length + text.replace("0", "\r\n")
    stream = io.BufferedReader(io.BytesIO(text.encode()))
    assert list(FileDecoder().decode_lines(stream, "a")) == list(io.StringIO(text, newline=""))
