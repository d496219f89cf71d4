"""Grouping of a stream of records into chunks, the unit of work for tagging."""

from collections.abc import Callable, Iterable, Iterator

MAX_CHUNK_CHARACTERS = 320_000  # a chunk ends with the item that reaches this total
MAX_CHUNK_ITEMS = 4096


def iter_chunks[Item](
    items: Iterable[Item], count_characters: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Yield consecutive chunks of `items`. The first chunks are small, to reduce latency."""
    chunk: list[Item] = []
    character_count, item_limit = 0, 1
    for item in items:
        character_count += count_characters(item)
        chunk.append(item)
        if len(chunk) == item_limit or character_count >= MAX_CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count, item_limit = [], 0, min(16 * item_limit, MAX_CHUNK_ITEMS)
    if chunk:
        yield chunk
