"""Assembly of a study's report. The output is deterministic for the same `ReportData`."""

import shutil
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from pharmatag.evaluation.document_counts import CALIBRATION_FILE
from pharmatag.report.captions import PUBLISHED_SCORES_FILE, ReportText, load_published_scores
from pharmatag.report.findings import save_findings
from pharmatag.report.items import ReportItem, build_diagnostic_items, build_score_items
from pharmatag.report.merge import copy_merged_provenance
from pharmatag.report.paper_figures import save_figure, use_figure_style
from pharmatag.report.papers import build_mgade_items, build_nlnde_items
from pharmatag.report.recipes import build_recipe_items
from pharmatag.report.report_data import PAPER_CORPORA, ReportData
from pharmatag.report.tables import ReportTable, format_csv, format_latex, format_markdown
from pharmatag.report.verdicts import PaperClaims, build_verdict_table, evaluate_claim
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.html_templates import load_template

_PAPER_ITEM_BUILDERS = {"nlnde": build_nlnde_items, "mgade": build_mgade_items}

type TemplateContext = dict[str, object]


def build_report(report_data: ReportData, output_directory: Path) -> None:
    """Replace `output_directory` with report.html, tables/, figures/ and their source data."""
    report_text = ReportText.from_file(report_data.config_directory / "captions.yaml")
    published_scores = load_published_scores(report_data.config_directory)
    with write_atomically(output_directory) as directory, use_figure_style():
        (directory / "tables").mkdir(parents=True)
        (directory / "figures").mkdir()
        _ReportWriter(directory, report_data, report_text, published_scores).write_page()
        report_data.calibration.to_csv(
            directory / CALIBRATION_FILE, index=False, lineterminator="\n"
        )
        shutil.copyfile(
            report_data.config_directory / PUBLISHED_SCORES_FILE, directory / PUBLISHED_SCORES_FILE
        )
        save_findings(report_data, directory)
        copy_merged_provenance(report_data, directory)


@dataclass(frozen=True, slots=True)
class _ReportWriter:
    directory: Path
    report_data: ReportData
    report_text: ReportText
    published_scores: pd.DataFrame

    def write_page(self) -> None:
        """Write report.html, and a file for each of its tables and figures."""
        page = load_template("pharmatag.report", "report.html").render(
            report_data=self.report_data,
            report_text=self.report_text,
            verdict_sections=list(self._write_verdicts()),
            sections=[
                {"experiment": name, "corpus": corpus, "entries": entries}
                for name, corpus, items in self._iter_sections()
                if (entries := self._write_items(items, name, corpus))
            ],
            format_corpus_name=self._format_corpus_name,
            count_verdicts=Counter,
            group_columns=lambda columns: [
                (group, len(list(members))) for group, members in groupby(columns, itemgetter(0))
            ],
        )
        (self.directory / "report.html").write_text(page, "utf-8", newline="\n")

    def _iter_sections(self) -> Iterator[tuple[str, str, Iterable[ReportItem]]]:
        """Yield (name, corpus, items) for each experiment, followed by the recipe sections."""
        report_data, recipe_sections = self.report_data, []
        for name, experiment in report_data.experiments.items():
            for corpus in experiment.corpora:
                if build_items := _PAPER_ITEM_BUILDERS.get(name):
                    yield (
                        name,
                        corpus,
                        build_items(report_data, corpus, self.published_scores, self.report_text),
                    )
                    recipe_sections.append(
                        ("recipes", corpus, build_recipe_items(report_data, name, corpus))
                    )
                else:
                    runs = experiment.runs
                    diagnostics = build_diagnostic_items(
                        report_data, corpus, runs, reliability_runs=runs
                    )
                    yield (
                        name,
                        corpus,
                        [*build_score_items(report_data, corpus, runs), *diagnostics],
                    )
        yield from recipe_sections

    def _write_verdicts(self) -> Iterator[TemplateContext]:
        """Write the verdict table of each paper and corpus, and yield its template context."""
        report_data, report_text = self.report_data, self.report_text
        seed_caveat = report_text.one_seed if report_data.scores["seed"].nunique() == 1 else ""
        for paper, claims in PaperClaims.from_file(report_data.config_directory / "claims.yaml"):
            for corpus in (
                report_data.experiments[paper].corpora
                if claims and paper in report_data.experiments
                else ()
            ):
                results = [
                    evaluate_claim(claim, corpus, report_data.ratios, self.published_scores)
                    for claim in claims
                ]
                paper_corpus = (
                    None
                    if report_data.is_paper_corpus(corpus)
                    else report_text.corpora.get(PAPER_CORPORA[paper], PAPER_CORPORA[paper])
                )
                caveat = {
                    "nlnde": report_text.nlnde_caveat,
                    "mgade": report_text.mgade_caveat if paper_corpus else "",
                }[paper]
                table = build_verdict_table(results, paper_corpus)
                item = ReportItem("any-verdicts", table, f"{seed_caveat} {caveat}".strip())
                self._write_items([item], paper, corpus)
                yield {
                    "experiment": paper,
                    "corpus": corpus,
                    "paper_corpus": paper_corpus,
                    "caveat": caveat,
                    "claims": results,
                }

    def _write_items(
        self, items: Iterable[ReportItem], section: str, corpus: str
    ) -> list[TemplateContext]:
        """Write the files of the non-empty `items`, and return their template contexts."""
        key_counts: Counter[str] = Counter()
        contexts: list[TemplateContext] = []
        for item in items:
            if item.content is None:
                continue
            caption = self.report_text.get_caption(item.caption_key)
            caption_text = f"{caption.text} {item.caption_suffix}".strip()
            key_counts[item.caption_key] += 1
            stem = quote(f"{section}-{item.caption_key.partition('-')[2]}-{corpus}", safe="")
            stem += f"-{occurrence}" if (occurrence := key_counts[item.caption_key]) > 1 else ""
            context: TemplateContext = {"item": item, "title": caption.title, "table": None}
            if isinstance(item.content, ReportTable):
                table = item.content.add_daggers(self.report_data.get_runs_trained_on_dev(corpus))
                caption_text += (
                    "" if table is item.content else f" † {self.report_text.trained_on_dev}"
                )
                title = f"{caption.title}, on {self._format_corpus_name(corpus)}"
                self._write_table(table, stem, title, caption_text, item.has_mgade_caveat)
                context["table"] = table
            else:
                svg_path = self.directory / "figures" / f"{stem}.svg"
                save_figure(item.content, svg_path=svg_path, png_path=svg_path.with_suffix(".png"))
                context["svg_base64"] = b64encode(svg_path.read_bytes()).decode()
            contexts.append(context | {"caption": caption_text})
        return contexts

    def _write_table(
        self, table: ReportTable, stem: str, title: str, caption: str, has_mgade_caveat: bool
    ) -> None:
        # A table file is used without the page, so its caption repeats the page's caveats.
        mgade_caveat = self.report_text.mgade_caveat if has_mgade_caveat else ""
        preset_caveat = self.report_text.presets.get(self.report_data.preset)
        caption = " ".join(filter(None, [caption, mgade_caveat, preset_caveat]))
        for suffix, content in {
            "csv": format_csv(table),
            "md": format_markdown(table, title, caption),
            "tex": format_latex(table, title, caption),
        }.items():
            path = self.directory / "tables" / f"{stem}.{suffix}"
            path.write_text(content, "utf-8", newline="\n")

    def _format_corpus_name(self, corpus: str) -> str:
        name = self.report_text.corpora.get(corpus, corpus)
        is_synthetic = self.report_data.preset == "sample" and corpus in self.report_text.corpora
        return f"an invented sample in place of {name}" if is_synthetic else name
