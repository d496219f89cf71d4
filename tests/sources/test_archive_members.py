import zipfile

import pytest

from pharmatag.embeddings.builders.vector_streams import open_stream
from pharmatag.errors import PharmatagError


def read_member(directory, names, member):
    with zipfile.ZipFile(directory / "vectors.zip", "w") as archive:
        for name in names:
            archive.writestr(name, name)
    with open_stream(directory / "vectors.zip", member) as (stream, _):
        return stream.read().decode()


@pytest.mark.parametrize("name", ["a/b/Scielo_wiki_Fasttext.bin", "Scielo_wiki_FastText300.bin"])
def test_open_stream_matches_member_as_case_insensitive_glob(tmp_path, name):
    names = [name, "a/Scielo_wiki_Fasttext.vec", "a/Old_Scielo_wiki_Fasttext.bin"]
    assert read_member(tmp_path, names, "Scielo_wiki_Fasttext*.bin") == name


def test_open_stream_prefers_literal_member(tmp_path):
    assert read_member(tmp_path, ["a/v[1].bin", "a/v1.bin"], "v[1].bin") == "a/v[1].bin"


def test_open_stream_lists_members_with_same_suffix_first(tmp_path):
    with pytest.raises(PharmatagError, match=r"0 files; .* one of: z\.bin, a\.vec"):
        read_member(tmp_path, ["a.vec", "z.bin"], "missing.bin")
