"""Builders of archives and Parquet files for the tests of the readers."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from pharmatag.formats.reading import read

NOTES = b'{"id": "1", "text": "Rash."}\n{"id": "2", "text": "Fever."}\n'


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def build_parquet(columns, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, **options)
    return buffer.getvalue()


def write_files(directory, contents_by_path):
    """Write each file under `directory`, and return the path of the first."""
    for relative_path, content in contents_by_path.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / next(iter(contents_by_path))


def read_with_issues(path, **options):
    issues = []
    return list(read(path, on_problem=issues.append, **options)), issues
