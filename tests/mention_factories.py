"""Builders and Hypothesis strategies for the tests of matching."""

from hypothesis import strategies as st

from pharmatag import Entity
from pharmatag.metrics.matching import Mention

TEXT_LENGTH = 12

_offsets = st.lists(st.integers(0, TEXT_LENGTH), min_size=4, max_size=4, unique=True).map(sorted)
contiguous_spans = _offsets.map(lambda offsets: (tuple(offsets[1:3]),))
spans = contiguous_spans | _offsets.map(lambda offsets: (tuple(offsets[:2]), tuple(offsets[2:])))
mention_sets = st.sets(
    st.builds(Mention, st.integers(0, 1), spans, st.sampled_from("AB")), max_size=5
)


def make_entity(*fragments, label="Drug"):
    start, end = fragments[0][0], fragments[-1][1]
    return Entity(start, end, label, fragments=fragments if len(fragments) > 1 else ())
