import bz2
import gzip
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor
from vector_samples import SENTENCES, assert_proportional, train_piece_model

from pharmatag.embeddings.builders.importer import build_table
from pharmatag.embeddings.table import VectorTable
from pharmatag.errors import PharmatagError

WORDS = ["de", "niño", "12", "β"]
ROWS = np.array([[1, -2, 0.5], [0.25, 3, 1], [4, 0, -1], [-1, 1, 2]], np.float32)
GLOVE = "de 1 -2 0.5\nniño .25 3e0 1\n12 4 0 -1\nβ -1 +1 2\n".encode()


@pytest.fixture
def build_and_open(tmp_path):
    def build_from_source(source, **options):
        if isinstance(source, bytes):
            (tmp_path / "vectors").write_bytes(source)
            source = tmp_path / "vectors"
        build_table(source, tmp_path / "table", **options)
        return VectorTable.open(tmp_path / "table")

    return build_from_source


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    sentences = [sentence.split() for sentence in SENTENCES]
    model = FastText(sentences, vector_size=8, min_count=1, bucket=300, workers=1)
    path = tmp_path_factory.mktemp("fasttext") / "model.bin"
    save_facebook_model(model, str(path))
    return model.wv, path.read_bytes()


def write_word2vec_file(directory, words, rows, *, binary):
    vectors = KeyedVectors(rows.shape[1])
    vectors.add_vectors(words, rows)
    vectors.save_word2vec_format(str(directory / "w2v"), binary=binary)
    return directory / "w2v"


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        GLOVE.rstrip(),
        GLOVE.replace(b" ", b"\t"),
        GLOVE.replace("ñ".encode(), "n\u0303".encode()),
        GLOVE + b"de 1 1 1\n",
        b"4 3\n" + GLOVE.replace(b"\n", b" \n"),
        b"\xef\xbb\xbf4 3\r\n" + GLOVE.replace(b"\n", b"\r\n\r\n"),
        gzip.compress(GLOVE),
        bz2.compress(GLOVE),
        lzma.compress(GLOVE),
    ],
    ids=[
        "glove",
        "no-final-newline",
        "tabs",
        "nfd",
        "duplicate",
        "vec",
        "windows",
        "gzip",
        "bzip2",
        "xz",
    ],
)
def test_build_table_reads_text_format_variants(build_and_open, content):
    assert_proportional(build_and_open(content).lookup(WORDS), ROWS)


def test_build_table_reads_words_with_spaces(build_and_open):
    table = build_and_open(". . . 1 2\nat a@b.es 3 4\nomega 3 5 6\n\u00a0 7 8\n  9 1\n".encode())
    words = [". . .", "at a@b.es", "omega 3", "\u00a0"]
    assert_proportional(table.lookup(words), [[1, 2], [3, 4], [5, 6], [7, 8]])


@pytest.mark.parametrize("binary", [False, True])
def test_build_table_reads_gensim_word2vec_files(build_and_open, tmp_path, binary):
    path = write_word2vec_file(tmp_path, WORDS, ROWS, binary=binary)
    assert_proportional(build_and_open(path).lookup(WORDS), ROWS)
    assert build_and_open(path, max_words=2).lookup(WORDS).any(axis=1).tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_build_table_reads_word2vec_with_newline_separators(build_and_open):
    rows = (
        b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in zip(WORDS, ROWS, strict=True)
    )
    assert_proportional(build_and_open(b"4 3\n" + b"".join(rows)).lookup(WORDS), ROWS)


@pytest.mark.parametrize("compress_bytes", [bytes, gzip.compress])
def test_build_table_matches_gensim_fasttext_vectors(build_and_open, fasttext, compress_bytes):
    vectors, content = fasttext
    words = [*vectors.index_to_key, "heparinización", "Niña", "€"]
    table = build_and_open(compress_bytes(content))
    assert_proportional(table.lookup(words), vectors[words])
    assert np.square(table.lookup(vectors.index_to_key)).mean() == pytest.approx(1, abs=0.01)


def test_build_table_keeps_ngrams_of_words_beyond_max_words(build_and_open, fasttext):
    vectors, content = fasttext
    included_word, excluded_word = vectors.index_to_key[2:4]
    expected = [
        vectors[included_word],
        vectors.vectors_ngrams[vectors.buckets_word[3]].mean(axis=0),
    ]
    assert_proportional(
        build_and_open(content, max_words=3).lookup([included_word, excluded_word]), expected
    )


def test_build_table_rejects_truncated_fasttext_file(build_and_open, fasttext):
    _, content = fasttext
    for length in (6, 70, 150, len(content) // 2):
        with pytest.raises(PharmatagError, match="vectors: the file is truncated"):
            build_and_open(content[:length])


def test_build_table_normalizes_and_averages_bpemb_subwords(build_and_open, tmp_path):
    (tmp_path / "es.model").write_bytes(train_piece_model())
    processor = SentencePieceProcessor(model_proto=train_piece_model())
    subwords = [processor.id_to_piece(i) for i in range(len(processor))]
    rows = np.random.default_rng(0).normal(size=(len(subwords), 5)).astype(np.float32)
    with tarfile.open(tmp_path / "es.tar.gz", "w:gz") as archive:
        archive.add(
            write_word2vec_file(tmp_path, subwords, rows, binary=True), "data/es/es.w2v.bin"
        )
    table = build_and_open(
        tmp_path / "es.tar.gz", format="bpemb", pieces=tmp_path / "es.model", max_words=3
    )
    expected = [rows[processor.encode(word)].mean(axis=0) for word in ("heparina", "000")]
    assert_proportional(table.lookup(["HEPARINA", "125"]), expected)

    with pytest.raises(PharmatagError, match="w2v: the SentencePiece model is invalid"):
        build_and_open(tmp_path / "es.tar.gz", pieces=tmp_path / "w2v")


def test_build_table_reads_archive_member_without_extracting(build_and_open, tmp_path):
    path = tmp_path / "glove.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("en/50d.txt", "de 1\n")
        archive.writestr("en/300d.txt", GLOVE)
    for member in ("en/300d.txt", "300d.txt"):
        assert_proportional(build_and_open(path, member=member).lookup(WORDS), ROWS)
    assert {file.name for file in tmp_path.iterdir()} == {"glove.zip", "table"}
    for member in (None, "0d.txt"):
        with pytest.raises(PharmatagError, match=r"one of: en/300d\.txt, en/50d\.txt"):
            build_and_open(path, member=member)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "vectors: the input contains no nonzero vectors"),
        (b"a 0 0\n", {}, "vectors: the input contains no nonzero vectors"),
        (b"<html>Not found</html>\n", {}, "vectors:1: the line must contain a word and numbers"),
        (GLOVE.decode().encode("utf-16"), {}, "vectors:1: .* UTF-8"),
        (b"a 1 2\nb 1\n", {}, "vectors:2: the line must contain a word and 2 numbers"),
        (b"a 1 2\n\nb 1 x\n", {}, "vectors:3: the line must"),
        (b"a 1 2\nb 0.1 0.2 0.3\n", {}, "vectors:2: the line must"),
        (b"2 3\na 1 2\nb 1 2 3\n", {}, "vectors:2: the line must contain a word and 3 numbers"),
        (b"a 1 2\nb nan 2\n", {}, "vectors:2: .* non-finite"),
        (b"a 1 2\nb 1e99 2\n", {}, "vectors:2: .* non-finite"),
        (b"5 3\n" + GLOVE, {}, "vectors:1: the header declares 5 vectors, but the file has 4"),
        ("niño 1\nañil 2\n".encode("latin-1"), {}, "not encoded in UTF-8"),
        (b"2 1\na \0\0\x80?b \0\0", {}, "vectors: the file is truncated"),
        (b"1 1\na \0\0\xc0\x7f", {}, "vector 1 .* non-finite"),
        (gzip.compress(GLOVE)[:-12], {}, "corrupt or truncated"),
        (b"PK\x03\x04 and no more", {}, "corrupt or truncated"),
        (GLOVE, {"format": "fasttext"}, "not a fastText"),
        (GLOVE, {"format": "word2vec"}, "vectors:1: the header must contain"),
        (GLOVE, {"format": "bpemb"}, "required for 'bpemb'"),
        (GLOVE, {"member": "a.txt"}, "not an archive"),
        ("missing/vectors.vec", {}, "vectors.vec: No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_build_table_rejects_invalid_input_without_output(
    build_and_open, tmp_path, content, options, message
):
    with pytest.raises(PharmatagError, match=message):
        build_and_open(content, **options)
    assert {file.name for file in tmp_path.iterdir()} <= {"vectors"}


@given(st.integers(1, 9), st.sampled_from([bz2.compress, gzip.compress]))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_build_table_reads_every_compression_level(build_and_open, level, compress_bytes):
    assert_proportional(build_and_open(compress_bytes(GLOVE, level)).lookup(WORDS), ROWS)


@pytest.mark.parametrize(
    ("field", "value"), [("compress_type", 9), ("flag_bits", 1)], ids=["deflate64", "encrypted"]
)
def test_build_table_reports_unsupported_zip_member(build_and_open, tmp_path, field, value):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("300d.txt", GLOVE)
        setattr(archive.filelist[0], field, value)
    with pytest.raises(PharmatagError, match=r"'300d\.txt' cannot be read .* extract it"):
        build_and_open(tmp_path / "glove.zip")
