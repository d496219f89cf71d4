from factories import get_spans, parse_markup
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.document import Document
from pharmatag.weak_supervision import gazetteer
from pharmatag.weak_supervision.confusion import compute_confusion_matrix
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry, load_gazetteer, save_gazetteer
from pharmatag.weak_supervision.matching import GazetteerMatcher

phrases = st.lists(st.sampled_from(["a", "b", "A", "cc"]), min_size=1, max_size=3).map(" ".join)


def make_entries(**names_by_label):
    return [
        GazetteerEntry(name, label, "list")
        for label, names in names_by_label.items()
        for name in names
    ]


def annotate_text(entries, text):
    (document,) = GazetteerMatcher(entries, case_insensitive_labels=["P"]).annotate_documents(
        [Document("d", text)]
    )
    return document


@given(
    st.lists(phrases, max_size=5),
    st.lists(phrases, max_size=5),
    st.lists(phrases, max_size=4),
)
def test_find_matches_agrees_with_brute_force(case_insensitive_names, case_sensitive_names, texts):
    entries, expected = make_entries(P=case_insensitive_names, N=case_sensitive_names), []
    for document_index, text in enumerate(texts):
        start = 0
        while start < len(text):
            candidates = [
                (-len(name), i)
                for i, (name, label, *_) in enumerate(entries)
                for normalize_case in [str.lower if label == "P" else str]
                if normalize_case(text + " ").startswith(normalize_case(name) + " ", start)
            ]
            if candidates:
                expected.append(
                    (document_index, start, start - min(candidates)[0], min(candidates)[1])
                )
            start = (text + " ").index(" ", start - min(candidates, default=(0,))[0]) + 1
    assert (
        list(GazetteerMatcher(entries, case_insensitive_labels=["P"]).find_matches(texts))
        == expected
    )


def test_matcher_respects_word_boundaries():
    document = annotate_text(
        make_entries(N=["S-100", "litio", "CD"]), "S-100 y litio; litiomanía CD34"
    )
    assert get_spans(document) == [(0, 5, "N"), (8, 13, "N")]


def test_matcher_respects_sentence_boundaries():
    assert not annotate_text(make_entries(N=["ácido fólico"]), "ácido\n\nfólico").entities


def test_filter_ambiguous_entries_drops_function_words_and_breaks_ties():
    train = [parse_markup("Dio [insulina|P] y [litio|N], [sodio|N] en las dos; la [LDH|P].")]
    entries = make_entries(
        P=["LAS", "litio", "insulina", "nuevo"], N=["insulina", "litio", "sodio", "nuevo"]
    )
    text = "las litio insulina nuevo"
    assert [entity.label for entity in annotate_text(entries, text).entities] == ["P"] * 4
    document = annotate_text(
        gazetteer.filter_ambiguous_entries(entries, train, case_insensitive_labels=["P"]), text
    )
    assert [(entity.text, entity.label) for entity in document.entities] == [
        ("litio", "N"),
        ("insulina", "P"),
        ("nuevo", "N"),  # not in train, so the gazetteer with higher precision takes priority
    ]


def test_frequent_mentions_respect_min_count_and_are_not_features():
    train = [
        parse_markup("[tabaco|U], [vacuna|U], [litio|N], [litio|N]"),
        parse_markup("[tabaco|U]"),
    ]
    mentions = gazetteer.collect_frequent_mentions(train, ["U"], min_count=2)
    assert [entry.name for entry in mentions] == ["tabaco"]
    assert gazetteer.group_external_names(mentions + make_entries(N=["sodio"])) == {"N": ["sodio"]}


def test_confusion_matrix_has_gold_tags_in_rows():
    train = [parse_markup("las [ácido fólico|N] [LDH|P]")]
    confusion = compute_confusion_matrix(
        train,
        GazetteerMatcher(make_entries(P=["LAS"], N=["fólico"]), case_insensitive_labels=["P"]),
    )
    cells = {
        (gold_tag, automatic_tag): count
        for gold_tag, row in zip(confusion.tags, confusion.counts, strict=True)
        for automatic_tag, count in zip(confusion.tags, row, strict=True)
        if count
    }
    assert cells == {("O", "B-P"): 1, ("B-N", "O"): 1, ("I-N", "B-N"): 1, ("B-P", "O"): 1}


def test_gazetteer_file_round_trips(tmp_path):
    entries = [GazetteerEntry('3"-a\tb\r\nc\rd', "N", "Q1", "Q2")]
    save_gazetteer(entries, tmp_path / "g.tsv")
    assert load_gazetteer(tmp_path / "g.tsv") == entries
