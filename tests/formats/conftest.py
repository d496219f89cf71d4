import pytest

from pharmatag.formats.reading import read


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes UTF-8 text or bytes to a file and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read_input():
    """Return a function that reads an input and returns its documents and issues."""

    def read_input(path, **options):
        issues = []
        return list(read(path, on_problem=issues.append, **options)), issues

    return read_input
