"""The report items that reproduce each paper's tables and figures on one corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from pharmatag.evaluation.document_counts import IN_ENTITIES_SUFFIX
from pharmatag.report import paper_figures
from pharmatag.report.captions import ReportText
from pharmatag.report.items import ReportItem, build_ablation_table, build_diagnostic_items
from pharmatag.report.report_data import PAPER_CORPORA, AttentionExample, ReportData
from pharmatag.report.score_columns import METRICS, SPLITS, CorpusScores, mark_as_published
from pharmatag.report.tables import ALL_POSITIVE_BASELINE, Column, ReportTable, build_table

_COMMON_PROTOCOLS = {"seqeval": "Tags", "word": "By word", "overlap": "Overlap"}
_NLNDE_PROTOCOLS = {
    "entity": "Official",
    "entity-paper-wording": "Paper's wording",
    "entity-all-types": "All types",
} | _COMMON_PROTOCOLS
_MGADE_PROTOCOLS = {
    "entity": "Exact",
    "entity-in-positive": "ADE sentences alone",
} | _COMMON_PROTOCOLS
_NLNDE_FIGURE_4_RUNS = ("s5-no-additions", "s5")  # in order of similarity to the paper's model
_MGADE_ABLATIONS = ["mgade-selfa", "mgade-taska", "mgade-duala"]
_RUN_CAPTION = "From the first seed of {}."


def build_nlnde_items(
    report_data: ReportData, corpus: str, published_scores: pd.DataFrame, report_text: ReportText
) -> Iterator[ReportItem]:
    runs, scores = report_data.experiments["nlnde"].runs, CorpusScores(report_data.scores, corpus)
    paper_scores = CorpusScores(published_scores, PAPER_CORPORA["nlnde"])
    ablations = [run for run in runs if run.startswith("s5-")]
    group_suffix, columns = "" if report_data.is_paper_corpus(corpus) else " (another corpus)", []
    for split in SPLITS:
        if len((split_columns := scores.build_columns(split, "entity", "all"))[0].values):
            columns += split_columns + mark_as_published(
                paper_scores.build_columns(split, "entity", "all"),
                f"Paper, {split}{group_suffix}",
                digits=1,
            )
    label_columns = scores.build_label_columns("entity-all-types", "entity")
    tables = {
        "nlnde-table-1": build_table([run for run in runs if run not in ablations], columns),
        "nlnde-ablations": build_ablation_table(report_data, corpus, "s5", ablations, "entity"),
        "nlnde-protocols": build_table(
            runs, scores.build_protocol_columns(_NLNDE_PROTOCOLS, "all")
        ),
        "nlnde-types": build_table(
            runs, [column for column in label_columns if column.title != "all"]
        ),
    }
    yield from map(ReportItem, tables, tables.values())
    yield from _build_overview_figures(report_data, "nlnde", corpus, "s5", report_text)
    if corpus in report_data.gazetteer_counts:
        yield ReportItem(
            "nlnde-gazetteers", _build_gazetteer_table(report_data.gazetteer_counts[corpus])
        )
    if matrix := report_data.confusion_matrices.get(corpus):
        yield ReportItem("nlnde-figure-3", paper_figures.plot_confusion_matrix(matrix))
    for examples in _group_examples_by_sentence(report_data, corpus):
        candidates = filter(None, map(examples.get, (*_NLNDE_FIGURE_4_RUNS, *examples)))
        if example := next(
            (candidate for candidate in candidates if candidate.embedding_attention), None
        ):
            weights = pd.DataFrame(
                example.embedding_attention, example.words, example.embedding_names
            )
            figure = paper_figures.plot_embedding_attention(weights)
            caption = _RUN_CAPTION.format(example.run)
            yield ReportItem("nlnde-figure-4", figure, caption, heatmap=weights)
    if report_text.published_attention:
        figure = paper_figures.plot_embedding_attention(
            pd.DataFrame(report_text.published_attention).T
        )
        yield ReportItem("nlnde-figure-4-paper", figure)
    attention_columns = _build_attention_columns(report_data, corpus, scores.split)
    yield ReportItem("nlnde-attention", build_table(runs, attention_columns))
    yield from build_diagnostic_items(
        report_data, corpus, runs, reliability_runs=["s1", "s2", "s5"]
    )


def build_mgade_items(
    report_data: ReportData, corpus: str, published_scores: pd.DataFrame, report_text: ReportText
) -> Iterator[ReportItem]:
    runs, scores = report_data.experiments["mgade"].runs, CorpusScores(report_data.scores, corpus)
    paper_scores = CorpusScores(published_scores, PAPER_CORPORA["mgade"])
    is_other_corpus = not report_data.is_paper_corpus(corpus)
    group = "Paper, MADE (another corpus)" if is_other_corpus else "Paper, test"
    main_runs = [run for run in runs if run not in _MGADE_ABLATIONS]
    ablations = [run for run in (*_MGADE_ABLATIONS, "mgade") if run in runs]
    columns = {
        "sentence": scores.build_sentence_columns(),
        "entity": scores.build_summary_columns("entity", "ADE"),
    }
    tables: dict[str, tuple[list[str], str, str, Sequence[str]]] = {
        "mgade-table-1": ([*main_runs, ALL_POSITIVE_BASELINE], "sentence", "all", ["f1"]),
        "mgade-table-2": (main_runs, "entity", "ADE", ["f1"]),
        "mgade-table-3-entities": (ablations, "entity", "ADE", METRICS),
        "mgade-table-3-sentences": (ablations, "sentence", "all", METRICS),
    }
    for key, (table_runs, measure, label, paper_metrics) in tables.items():
        paper_columns = mark_as_published(
            paper_scores.build_columns("test", measure, label, paper_metrics), group, digits=0
        )
        table = build_table(table_runs, columns[measure] + paper_columns)
        yield ReportItem(key, table, has_mgade_caveat=is_other_corpus)
    yield ReportItem(
        "mgade-protocols", build_table(runs, scores.build_protocol_columns(_MGADE_PROTOCOLS, "ADE"))
    )
    yield ReportItem("mgade-types", build_table(runs, scores.build_label_columns("entity")))
    yield from _build_overview_figures(report_data, "mgade", corpus, "mgade", report_text)
    sentences = _group_examples_by_sentence(report_data, corpus)
    yield from filter(None, map(_build_dual_attention_figure, sentences))
    yield from filter(None, map(_build_attention_ablation_figure, sentences))
    yield from build_diagnostic_items(
        report_data, corpus, runs, reliability_runs=["joint-attn", "mgade", "mgade-crf"]
    )


def _build_overview_figures(
    report_data: ReportData, paper: str, corpus: str, run: str, report_text: ReportText
) -> Iterator[ReportItem]:
    """Yield Figures 1 and 2 of `paper`: sentences tagged by `run`, and the architecture."""
    for examples in _group_examples_by_sentence(report_data, corpus):
        if (example := examples.get(run)) and example.tags:
            figure = paper_figures.plot_tags(example.words, example.tags, example.sentence_score)
            yield ReportItem("any-figure-1", figure, _RUN_CAPTION.format(run))
    if corpus == report_data.experiments[paper].corpora[0] and paper in report_text.architectures:
        yield ReportItem(
            "any-figure-2", paper_figures.plot_architecture(report_text.architectures[paper])
        )


def _build_attention_columns(report_data: ReportData, corpus: str, split: str) -> list[Column]:
    """Return the mean attention weight of each embedding, in percent."""
    weights_by_label: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for key, ratios in report_data.ratios.items():
        if (key.corpus, key.split, key.measure) == (corpus, split, "attention"):
            weights_by_label[key.label] += [
                (key.run, 100 * weight / token_count)
                for weight, token_count in (ratio.sum(axis=0) for ratio in ratios.values())
            ]
    return [
        Column(
            split.title()
            + (", entities" if label.endswith(IN_ENTITIES_SUFFIX) else ", all tokens"),
            label.removesuffix(IN_ENTITIES_SUFFIX),
            pd.DataFrame(weights).set_index(0)[1],
        )
        for label, weights in weights_by_label.items()
    ]


def _build_gazetteer_table(counts: pd.DataFrame) -> ReportTable | None:
    counts = counts.set_index("label")
    columns = [Column("", "Names", counts["names"].groupby(level=0).first(), digits=0)] + [
        Column(split.title(), title, (100 * rows["correct"] / rows[denominator]).dropna())
        for split, rows in counts.groupby("split", sort=False)
        for title, denominator in {"Coverage": "gold", "Precision": "predicted"}.items()
    ]
    return build_table(counts.index, columns, index_name="Type", has_seeds=False)


def _group_examples_by_sentence(
    report_data: ReportData, corpus: str
) -> list[dict[str, AttentionExample]]:
    """Return one mapping from run to example for each example sentence of `corpus`."""
    sentences: dict[tuple[str, ...], dict[str, AttentionExample]] = defaultdict(dict)
    for example in report_data.attention_examples:
        if example.corpus == corpus and example.words:
            sentences[tuple(example.words)].setdefault(example.run, example)
    return list(sentences.values())


def _build_dual_attention_figure(examples: dict[str, AttentionExample]) -> ReportItem | None:
    if not (
        (example := examples.get("mgade")) and example.task_attention and example.self_attention
    ):
        return None
    weights = pd.DataFrame(
        {"Task": example.task_attention, "Self": example.self_attention}, example.words
    )
    figure = paper_figures.plot_word_attention(weights, {})
    return ReportItem("mgade-figure-3", figure, _RUN_CAPTION.format("mgade"), heatmap=weights)


def _build_attention_ablation_figure(examples: dict[str, AttentionExample]) -> ReportItem | None:
    self_only, task_only, dual = map(examples.get, _MGADE_ABLATIONS)
    attentions = {
        "Task, alone": task_only and task_only.task_attention,
        "Self, alone": self_only and self_only.self_attention,
        "Task, dual": dual and dual.task_attention,
        "Self, dual": dual and dual.self_attention,
    }
    if not any(attentions.values()):
        return None
    weights = pd.DataFrame(attentions, next(iter(examples.values())).words).dropna(axis=1)
    sentence_scores = {
        example.run: example.sentence_score
        for example in (self_only, task_only, dual)
        if example and example.sentence_score is not None
    }
    figure = paper_figures.plot_word_attention(weights, sentence_scores)
    return ReportItem("mgade-figure-4", figure, heatmap=weights)
