"""Render the score directives in Markdown pages from a published study.

Usage: python tools/update_doc_scores.py results/reference README.md docs/*.md

A directive is a pair of HTML comments, and the text between them is replaced:

    <!-- scores
    runs: [fast, best, s5]
    columns:
      F1: pharmaconer test entity all f1
      ADE sentences: ade test sentence all f1
    --><!-- /scores -->
    It scores <!-- score fast pharmaconer test entity all f1 --><!-- /score --> on test.
    <!-- table nlnde-ablations-pharmaconer --><!-- /table -->
    <!-- verdicts columns: {PHEE: mgade-verdicts-phee} --><!-- /verdicts -->

A column is a corpus, a split, a measure, a label and one of `_METRICS`; `paper` is the paper's F1.
`score` renders one value, and must not start a line, which Markdown would parse as HTML. `table`
copies a file of tables/. `verdicts` renders each claim's verdict from the named tables.
"""

import re
from pathlib import Path

import pandas as pd
import typer
from ruamel.yaml import YAML, YAMLError

from pharmatag.cli.exit_codes import exit_on_user_error
from pharmatag.config.base import BaseConfig
from pharmatag.errors import PharmatagError
from pharmatag.report.captions import load_published_scores
from pharmatag.report.findings import load_publication
from pharmatag.report.tables import Column, ReportTable, build_table, format_markdown_rows
from pharmatag.utils.atomic import write_atomically

_DIRECTIVE_NAMES = "scores?|table|verdicts"
_DIRECTIVE_PATTERN = re.compile(
    r"^```.*?^```|`[^`\n]*`"  # Code blocks and code spans match first, so they are not rendered.
    rf"|(?P<start_tag><!-- (?P<name>{_DIRECTIVE_NAMES})\s(?P<arguments>(?:(?!-->).)*)-->)"
    rf"(?:(?:(?!<!-- (?:{_DIRECTIVE_NAMES})\s).)*?(?P<end_tag><!-- /(?P=name) -->))?",
    re.DOTALL | re.MULTILINE,
)
_METRICS = ("precision", "recall", "f1", "ece", "matthews", "paper")


class _VerdictTableDirective(BaseConfig):
    columns: dict[str, str]


class _ScoreTableDirective(_VerdictTableDirective):
    runs: list[str]


class DocScoreRenderer:
    """Renders directives from the publication in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._tables_directory = directory / "tables"
        self._report_data = load_publication(directory)
        self._published_scores = load_published_scores(directory)

    def render_page(self, path: Path) -> str:
        """Return the text of the page at `path` with every directive rendered."""
        text = path.read_text("utf-8")
        renderers = {
            "score": self._render_score,
            "scores": self._render_score_table,
            "table": self._read_table,
            "verdicts": self._render_verdict_table,
        }

        def render_directive(match: re.Match[str]) -> str:
            if not match["name"]:
                return match[0]
            line_number = text.count("\n", 0, match.start()) + 1
            if not match["end_tag"]:
                raise PharmatagError(f"{path}:{line_number}: <!-- /{match['name']} --> is missing")
            try:
                content = renderers[match["name"]](match["arguments"].strip())
            except (PharmatagError, YAMLError, OSError) as error:
                raise PharmatagError(f"{path}:{line_number}: {error}") from None
            return match["start_tag"] + content + match["end_tag"]

        return _DIRECTIVE_PATTERN.sub(render_directive, text)

    def _render_score(self, arguments: str) -> str:
        run, _, selector = arguments.partition(" ")
        if run not in (column := self._build_column("", selector)).values.index:
            raise PharmatagError(f"the publication has no score for {arguments}")
        return column.format_cells([run])[0]

    def _render_score_table(self, arguments: str) -> str:
        directive = _ScoreTableDirective.parse(YAML(typ="safe").load(arguments), "")
        columns = [self._build_column(*item) for item in directive.columns.items()]
        table = build_table(directive.runs, columns)
        missing_names = [run for run in directive.runs if not table or run not in table.cells.index]
        missing_names += [
            column.title for column in columns if not column.values.index.isin(directive.runs).any()
        ]
        if missing_names or not table:
            names = ", ".join(missing_names) or "an empty table"
            raise PharmatagError(f"the publication has no score for {names}")
        corpora = (selector.split()[0] for selector in directive.columns.values())
        marked_table = table.add_daggers(self._report_data.get_runs_trained_on_dev(*corpora))
        footnote = "" if marked_table is table else "\n† Also trained on dev.\n"
        return f"\n\n{format_markdown_rows(marked_table)}{footnote}\n"

    def _read_table(self, name: str) -> str:
        return f"\n\n{(self._tables_directory / f'{name}.md').read_text('utf-8')}\n"

    def _render_verdict_table(self, arguments: str) -> str:
        directive, columns = _VerdictTableDirective.parse(YAML(typ="safe").load(arguments), ""), {}
        for title, name in directive.columns.items():
            if "Verdict" not in (rows := pd.read_csv(self._tables_directory / f"{name}.csv")):
                raise PharmatagError(f"the table {name} has no Verdict column")
            columns["", title] = rows.groupby("Claim", sort=False)["Verdict"].first()
        cells = pd.DataFrame(columns).fillna("–")
        return f"\n\n{format_markdown_rows(ReportTable(cells, cells))}\n"

    def _build_column(self, title: str, selector: str) -> Column:
        if len(fields := selector.split()) != 5 or fields[-1] not in _METRICS:
            raise PharmatagError(
                f"the column {selector!r} must be CORPUS SPLIT MEASURE LABEL {'|'.join(_METRICS)}"
            )
        corpus, split, measure, label, metric = fields

        def select_values(rows: pd.DataFrame, measure: str, column_name: str) -> pd.Series:
            keys = rows[["corpus", "split", "measure", "label"]]
            mask = (keys == [corpus, split, measure, label]).all(axis=1)
            return rows[mask].set_index("run")[column_name].dropna()

        if metric == "ece":
            bins = self._report_data.calibration.assign(label="all")
            errors = bins.drop_duplicates(["corpus", "run", "seed", "split", "measure"])
            return Column("", title, 100 * select_values(errors, measure, "ece"))
        if metric == "matthews":
            rescaled_mcc = select_values(
                self._report_data.scores, f"{measure}-matthews-rescaled", "f1"
            )
            return Column("", title, 2 * rescaled_mcc - 1, digits=2)
        if metric == "paper":
            paper_f1 = select_values(self._published_scores, measure, "f1")
            return Column("", title, 100 * paper_f1, is_published=True)
        return Column("", title, 100 * select_values(self._report_data.scores, measure, metric))


def update_pages(publication_directory: Path, pages: list[Path]) -> list[Path]:
    """Rewrite the stale `pages` and return them. If any directive is invalid, write nothing."""
    renderer = DocScoreRenderer(publication_directory)
    texts = {page: renderer.render_page(page) for page in pages}
    stale_pages = [page for page, text in texts.items() if text != page.read_text("utf-8")]
    for page in stale_pages:
        with write_atomically(page) as temporary_path:
            temporary_path.write_text(texts[page], "utf-8", newline="\n")
    return stale_pages


def main(publication_directory: Path, pages: list[Path]) -> None:
    """Render the score directives in PAGES from the study in PUBLICATION_DIRECTORY."""
    with exit_on_user_error():
        for page in update_pages(publication_directory, pages):
            print(f"Updated {page}")


if __name__ == "__main__":
    typer.run(main)
