"""Fetch the labels of all items under given Wikidata classes (NLNDE, section 2.3).

A property path such as `wdt:P31?/wdt:P279*` times out on a class with a million items. The client
therefore lists the subclasses breadth-first, then their instances, and then the names of each
distinct item. Every query is an index lookup of one predicate for a batch of ids.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pharmatag.errors import PharmatagError
from pharmatag.sources.errors import SourceError
from pharmatag.sources.http_client import is_loopback_url
from pharmatag.sources.wikidata_client import ENTITY_PREFIX, WikidataClient

logger = logging.getLogger(__name__)

_ENTITY_IRI = re.compile(rf"{re.escape(ENTITY_PREFIX)}(\w[\w-]*)", re.ASCII)
_ABSOLUTE_IRI = re.compile(r'[A-Za-z][\w+.-]*:[^\x00-\x20<>"{}|^`\\]*')
_EMAIL_OR_URL = re.compile(r"[^\s@]+@[\w-]+(\.[\w-]+)+|https?://[\w-]+\.\S+")

ValuesById = Mapping[str, Sequence[str]]


class ItemLabel(NamedTuple):
    """A label or alias of the item `item_id`, which is a descendant of `class_id`."""

    class_id: str
    item_id: str
    name: str


def fetch_names(
    endpoint: str,
    classes: Sequence[str],
    *,
    languages: Sequence[str],
    contact: str,
    cache: Path | None,
) -> list[ItemLabel]:
    """Return the labels and aliases of all subclasses and instances of `classes`, at any depth.

    `languages` also match their regional variants, and `mul`, Wikidata's default for all
    languages, is always included. `contact` is sent in the User-Agent header. Query results are
    stored in the directory `cache`; pass None for an endpoint whose URL is reused for other data.
    """
    _validate_values("classes", classes, r"Q[1-9][0-9]*", example="Q8054")
    _validate_values("languages", languages, r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*", example="es")
    validate_contact(endpoint, contact)

    client = WikidataClient(endpoint, contact, cache)
    subclasses = _fetch_subclass_graph(client, classes)
    class_ids = _collect_descendants(classes, subclasses)
    instances = _fetch_children(client, "instances", class_ids, "wdt:P31")
    item_ids = _collect_children(class_ids, subclasses, instances)
    logger.info("Wikidata has %d items in %d classes.", len(item_ids), len(class_ids))
    names = _fetch_item_names(client, item_ids, languages)

    item_labels = {
        ItemLabel(root_id, item_id.removeprefix(ENTITY_PREFIX), name)
        for root_id in set(classes)
        for item_id in _collect_children(
            _collect_descendants([root_id], subclasses), subclasses, instances
        )
        for name in names.get(item_id, ())
    }
    if not item_labels:
        raise SourceError(endpoint, f"the classes have no names in languages={list(languages)}")
    return sorted(item_labels)


def validate_contact(endpoint: str, contact: str) -> None:
    """Raise `PharmatagError` if `endpoint` is remote and `contact` has no e-mail address or URL."""
    if not is_loopback_url(endpoint) and not _EMAIL_OR_URL.search(contact):
        raise PharmatagError(
            f"wikidata.contact is {contact!r}; set it to your e-mail address or URL in "
            f"params.yaml, because {endpoint} may throttle or block an unidentified client"
        )


def _fetch_subclass_graph(client: WikidataClient, root_ids: Iterable[str]) -> ValuesById:
    """Return the direct subclasses of `root_ids` and of all their descendants."""
    subclasses: dict[str, Sequence[str]] = {}
    visited_ids, frontier = set(root_ids), set(root_ids)
    while frontier:
        subclasses |= _fetch_children(client, "subclasses", frontier, "wdt:P279")
        frontier = _collect_children(frontier, subclasses) - visited_ids
        visited_ids |= frontier
    return subclasses


def _fetch_children(
    client: WikidataClient, description: str, class_ids: Iterable[str], predicate: str
) -> ValuesById:
    """Return the items that `predicate` links to each of `class_ids`."""
    children = defaultdict(list)
    for class_iri, item_iri in client.iter_rows(description, class_ids, f"?value {predicate} ?id"):
        children[_parse_id(client, class_iri)].append(_parse_id(client, item_iri))
    return children


def _fetch_item_names(
    client: WikidataClient, item_ids: Iterable[str], languages: Sequence[str]
) -> ValuesById:
    """Return the labels and aliases of each of `item_ids` in `languages` or `mul`."""
    condition = " || ".join(
        f'LANGMATCHES(LANG(?value), "{code}")' for code in sorted({*languages, "mul"})
    )
    # One query per predicate avoids a union, which a planner may evaluate before the join.
    patterns = (
        f"?id {predicate} ?value FILTER({condition})"
        for predicate in ("rdfs:label", "skos:altLabel")
    )
    names = defaultdict(list)
    for item_iri, name in client.iter_rows("names", item_ids, *patterns):
        names[_parse_id(client, item_iri)].append(name)
    return names


def _collect_descendants(root_ids: Iterable[str], subclasses: ValuesById) -> set[str]:
    """Return `root_ids` and their subclasses at any depth. The hierarchy can have cycles."""
    visited_ids, frontier = set(root_ids), set(root_ids)
    while frontier := _collect_children(frontier, subclasses) - visited_ids:
        visited_ids |= frontier
    return visited_ids


def _collect_children(class_ids: set[str], *graphs: ValuesById) -> set[str]:
    """Return the direct children of `class_ids` in all `graphs`."""
    return {
        child_id
        for graph in graphs
        for class_id in graph.keys() & class_ids
        for child_id in graph[class_id]
    }


def _parse_id(client: WikidataClient, iri: str) -> str:
    """Return the id of the entity `iri`, or `iri` itself if it is in another namespace."""
    if match := _ENTITY_IRI.fullmatch(iri):
        return match[1]
    if not _ABSOLUTE_IRI.fullmatch(iri):  # The value is interpolated into later queries.
        raise SourceError(client.endpoint, f"item {iri!r} is a blank node or an invalid IRI")
    return iri


def _validate_values(parameter: str, values: Sequence[str], pattern: str, *, example: str) -> None:
    """Raise `PharmatagError` if `values` is empty or has a value that does not match `pattern`."""
    if not values or not all(re.fullmatch(pattern, value) for value in values):
        raise PharmatagError(
            f"{parameter} is {values!r}; expected a non-empty list of values such as {example!r}"
        )
