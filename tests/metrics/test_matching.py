from itertools import permutations

from hypothesis import given
from mention_factories import mention_sets

from pharmatag.metrics.matching import (
    Mention,
    iter_overlapping_pairs,
    join_fragments,
    match_by_overlap,
)


def get_character_indices(mention):
    return {(mention.document, index) for span in mention.spans for index in range(*span)}


def has_overlap(left, right):
    return bool(get_character_indices(left) & get_character_indices(right))


@given(mention_sets, mention_sets)
def test_iter_overlapping_pairs_equals_brute_force(left, right):
    expected = {(a, b) for a in left for b in right if has_overlap(a, b)}
    assert set(iter_overlapping_pairs(left, right)) == expected


@given(mention_sets, mention_sets)
def test_match_by_overlap_finds_maximum_matching(gold, predicted):
    smaller_set, larger_set = sorted([gold, predicted], key=len)
    max_pair_count = max(
        sum(
            a.label == b.label and has_overlap(a, b)
            for a, b in zip(smaller_set, assignment, strict=True)
        )
        for assignment in permutations(larger_set, len(smaller_set))
    )
    assert match_by_overlap(gold, predicted).counts == (max_pair_count, len(predicted), len(gold))


def test_match_by_overlap_uses_each_prediction_once():
    gold = {Mention(0, ((0, 3),), "A"), Mention(0, ((4, 7),), "A")}
    assert match_by_overlap(gold, {Mention(0, ((0, 7),), "A")}).counts == (1, 1, 2)


def test_join_fragments_merges_unsorted_adjacent_spans():
    assert join_fragments(((4, 5), (0, 1), (1, 2)), "ab\r\nc") == ((0, 5),)
