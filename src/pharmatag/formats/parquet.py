"""Reader for Parquet. pyarrow is imported inside the functions because its import is slow."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from pharmatag.errors import PharmatagError
from pharmatag.formats import tables, token_tags
from pharmatag.formats.field_names import TEXT_FIELDS, find_field
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import ReaderOptions, ReadResult
from pharmatag.formats.unsupported import check_json_schema

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

_BATCH_SIZE = 1024
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f\x7f]")


def read_file(file: InputFile, options: ReaderOptions) -> Iterator[ReadResult]:
    """Yield the records of `file`. Its partition values are additional columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with file.open(allow_parquet=True) as stream:
        # Parquet requires random access, which pipes and compressed streams do not provide.
        is_regular_file = isinstance(stream, io.BufferedReader) and stream.seekable()
        source = stream if is_regular_file else pa.BufferReader(stream.read())
        try:
            table = pq.ParquetFile(
                source,
                # A read buffer without prefetching avoids loading a complete row group into memory.
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # The date 9999-12-31 overflows nanoseconds.
            )
            column_names = table.schema_arrow.names
            column_names += [name for name in file.partition_values if name not in column_names]
            rows = _iter_rows(table, file, options)
            rows = token_tags.name_integer_tags(rows, table.schema_arrow.metadata)
            for origin, record in (first_rows := list(islice(rows, 1))):
                check_json_schema(record, origin)
            yield from tables.read_rows(column_names, chain(first_rows, rows), file.name, options)
        except pa.ArrowException, OSError, UnicodeDecodeError:
            raise PharmatagError(
                f"{file.name}: the file is not Parquet, or is truncated or corrupt"
            ) from None


def _iter_rows(
    table: pq.ParquetFile, file: InputFile, options: ReaderOptions
) -> Iterator[tables.Row]:
    names, partition_values = table.schema_arrow.names, file.partition_values
    text_name = find_field(names, [options.text_field] if options.text_field else TEXT_FIELDS)
    decode = partial(options.decoder.decode_file, file_name=file.name)
    row_count = 0
    for batch in table.iter_batches(_BATCH_SIZE, use_threads=False):
        columns = []
        for name, column in zip(names, batch.columns, strict=True):
            try:
                columns.append(_convert_column(column, decode, is_text=name == text_name))
            except ValueError:  # A time zone is unknown, or a struct repeats a field name.
                columns.append([None] * len(column))
                description = f"values of the column {name!r} cannot be converted, and become null"
                options.losses.add_loss(file.name, description, len(column))
        for cells in zip(*columns, strict=True):
            row_count += 1
            record = dict(zip(names, cells, strict=True))
            yield (
                f"{file.name}:{row_count}",
                partition_values | record if partition_values else record,
            )
    if row_count != table.metadata.num_rows:
        raise OSError(f"the footer declares {table.metadata.num_rows} rows, not {row_count}")


def _convert_column(
    column: pa.Array, decode: Callable[[bytes], str], *, is_text: bool
) -> list[object]:
    """Return the values of `column` as JSON-serializable objects. `decode` converts text."""
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    try:
        column = column.cast(_get_portable_type(column.type, pa.large_string()))
        values = column.to_pylist()
        if pa.types.is_primitive(column.type) or pa.types.is_large_string(column.type):
            return values
    except UnicodeDecodeError:
        values = column.cast(_get_portable_type(column.type, pa.large_binary())).to_pylist()
        is_text = True
    return [
        decode(value) if is_text and isinstance(value, bytes) else _convert_value(value)
        for value in values
    ]


def _get_portable_type(data_type: pa.DataType, string_type: pa.DataType) -> pa.DataType:
    """Return `data_type` with `string_type` for strings and dates. Python has no year 0."""
    import pyarrow as pa

    convert_type = partial(_get_portable_type, string_type=string_type)
    if pa.types.is_struct(data_type):
        return pa.struct([item.with_type(convert_type(item.type)) for item in data_type])
    if pa.types.is_map(data_type):
        return pa.map_(convert_type(data_type.key_type), convert_type(data_type.item_type))
    if isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(convert_type(data_type.value_type))
    if isinstance(data_type, pa.BaseExtensionType) and data_type != pa.uuid():
        return convert_type(data_type.storage_type)
    is_string = data_type in (pa.string(), pa.large_string(), pa.string_view())
    return string_type if is_string or pa.types.is_temporal(data_type) else data_type


def _convert_value(value: Any) -> object:
    """Return a Python value from pyarrow as JSON. Bytes that are not text become hexadecimal."""
    match value:
        case None | str() | int() | float():
            return value
        case bytes():
            with suppress(UnicodeDecodeError):  # Hive and Impala store strings as binary.
                if not _CONTROL_BYTE.search(value):
                    return value.decode()
            return value.hex()
        case Decimal():
            return str(int(value)) if value == int(value) else f"{value:f}"
        case dict():
            return {key: _convert_value(item) for key, item in value.items()}
        case list() if value and isinstance(value[0], tuple):  # These are the entries of a map.
            return {str(_convert_value(key)): _convert_value(item) for key, item in value}
        case list():
            return [_convert_value(item) for item in value]
    return str(value)
