import gzip

import pytest
from container_samples import NOTES, build_zip, write_files

from pharmatag.corpora.directory_corpus import find_split_paths
from pharmatag.errors import PharmatagError
from pharmatag.formats.reading import read


@pytest.fixture(params=["directory", "zip"])
def create_corpus(request, tmp_path):
    def write_corpus(files):
        if request.param == "zip":
            return write_files(tmp_path, {"corpus.zip": build_zip(files)})
        write_files(tmp_path, files)
        return tmp_path

    return write_corpus


@pytest.mark.parametrize("prefix", ["", "corpus/"])
def test_find_split_paths_separates_splits(create_corpus, prefix):
    files = {"Train/a.txt": "Rash.", "dev.jsonl.gz": gzip.compress(NOTES), "test/x/b.txt": "Fever."}
    files = {prefix + name: content for name, content in files.items()}
    source = create_corpus(files | {"README.md": "", "__MACOSX/._a": "", ".DS_Store": ""})
    ids = {
        name: [item.id for item in read(path)] for name, path in find_split_paths(source).items()
    }
    assert ids == {"train": ["a"], "dev": ["1", "2"], "test": ["b"]}


@pytest.mark.parametrize("names", [["a/b.txt"], ["train.txt", "train.ann"], ["a/train/b", "c.txt"]])
def test_find_split_paths_returns_unsplit_source(create_corpus, names):
    source = create_corpus(dict.fromkeys(names, ""))
    assert find_split_paths(source) == {"train": source}


def test_find_split_paths_refuses_ambiguous_split(create_corpus):
    with pytest.raises(PharmatagError, match=r"both train and train\.csv"):
        find_split_paths(create_corpus({"train/a.txt": "", "train.csv": ""}))
