"""Score tables, and their serialization to Markdown, CSV and LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

import pandas as pd

ALL_POSITIVE_BASELINE = "always yes"  # the row label

_MAX_UNWRAPPED_LENGTH = 30  # characters in a LaTeX cell
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Without braces, these would be parsed as options of the preceding line break.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {'"': r"\textquotedbl{}", "†": r"\dag{}", "\n": " "}
)


@dataclass(frozen=True, slots=True)
class Column:
    group: str
    title: str
    values: pd.Series  # indexed by run, with one value per seed
    digits: int = 1
    is_published: bool = False  # whether the values come from a paper
    intervals: Mapping[str, Sequence[float]] | None = None  # (low, high) by run; replaces the SD

    def aggregate_seeds(self, runs: Sequence[str]) -> pd.DataFrame:
        """Return the mean, sample standard deviation and seed count of each of `runs`."""
        return self.values.groupby(level=0).agg(["mean", "std", "count"]).reindex(runs)

    def format_cells(self, runs: Sequence[str]) -> list[str]:
        return [self._format_cell(*row[:3]) for row in self.aggregate_seeds(runs).itertuples()]

    def _format_cell(self, run: str, mean: float, std: float) -> str:
        if pd.isna(mean):
            return "–"
        if self.intervals is not None:
            return format_difference(mean, *self.intervals[run])
        return f"{mean:z,.{self.digits}f}" + ("" if pd.isna(std) else f" ± {std:.{self.digits}f}")


@dataclass(frozen=True, slots=True)
class ReportTable:
    """A table in formatted and numeric form. The index name is the first column's header."""

    cells: pd.DataFrame  # strings such as "87.5 ± 0.3"; the columns are (group, title)
    numbers: pd.DataFrame  # means and standard deviations in separate, single-level columns
    published_groups: Set[str] = frozenset()  # the column groups whose values come from a paper

    def add_daggers(self, runs_trained_on_dev: Set[str]) -> ReportTable:
        """Return a copy that marks `runs_trained_on_dev`, or `self` if it has no such row."""
        if not (mask := self.numbers.index.isin(runs_trained_on_dev)).any():
            return self
        return replace(
            self,
            cells=self.cells.rename(index={run: f"{run} †" for run in runs_trained_on_dev}),
            numbers=self.numbers.assign(**{"Also trained on dev": mask}),
        )


def build_table(
    runs: Iterable[str],
    columns: Sequence[Column],
    *,
    index_name: str = "Run",
    has_seeds: bool = True,
) -> ReportTable | None:
    """Return a table of the `runs` and `columns` that have scores.

    Return None if the only scores are a paper's or those of the all-positive baseline.
    """
    scored_runs = {
        run for column in columns if not column.is_published for run in column.values.index
    }
    index = pd.Index([run for run in dict.fromkeys(runs) if run in scored_runs], name=index_name)
    if set(index) <= {ALL_POSITIVE_BASELINE}:
        return None
    columns = [column for column in columns if column.values.index.isin(index).any()]
    summaries = [column.aggregate_seeds(index) for column in columns]
    numbers, cells = {}, {}
    if has_seeds:
        seed_counts = pd.concat([summary["count"] for summary in summaries], axis=1).max(axis=1)
        numbers["Seeds"] = seed_counts.astype("Int64").mask(index == ALL_POSITIVE_BASELINE)
        cells["", "Seeds"] = numbers["Seeds"].astype("string").fillna("–").tolist()
    for column, summary in zip(columns, summaries, strict=True):
        header = f"{column.group} {column.title}".strip()
        numbers[header] = summary["mean"]
        if column.intervals is not None:
            limits = pd.DataFrame(column.intervals, index=[f"{header} low", f"{header} high"])
            numbers |= dict(limits.T.reindex(index).items())
        elif has_seeds and not column.is_published:
            numbers[f"{header} SD"] = summary["std"]
        cells[column.group, column.title] = column.format_cells(index)
    published_groups = {column.group for column in columns if column.is_published}
    return ReportTable(pd.DataFrame(cells, index), pd.DataFrame(numbers, index), published_groups)


def format_csv(table: ReportTable) -> str:
    numbers = table.numbers.round(4).map(_escape_formula)
    numbers = numbers.rename(index=_escape_formula, columns=_escape_formula)
    return numbers.to_csv(lineterminator="\n")


def format_markdown(table: ReportTable, title: str, caption: str) -> str:
    body = format_markdown_rows(table)
    return f"**{_escape_markdown(title)}**\n\n{body}\n{_escape_markdown(caption)}\n"


def format_markdown_rows(table: ReportTable) -> str:
    """Return `table` in Markdown, without a title or caption."""
    header = [table.cells.index.name, *(" ".join(names).strip() for names in table.cells.columns)]
    rows = [" | ".join(map(_escape_markdown, row)) for row in (header, *table.cells.itertuples())]
    rows.insert(1, " | ".join(":--" if is_text else "--:" for is_text in _find_text_columns(table)))
    return "".join(f"| {row} |\n" for row in rows)


def format_latex(table: ReportTable, title: str, caption: str) -> str:
    """Return `table` in LaTeX, for the packages booktabs and, if cells wrap, longtable."""
    cells = table.cells.map(_escape_latex).rename(index=_escape_latex, columns=_escape_latex)
    # As a column level's name, the index name is rendered in the header row.
    cells = cells.rename_axis(index=None, columns=[None, cells.index.name])
    lengths = table.cells.reset_index(allow_duplicates=True).map(len).max()
    return cells.style.to_latex(
        caption=_escape_latex(f"{title}. {caption}"),
        column_format="".join(
            r"p{0.22\linewidth}" if length > _MAX_UNWRAPPED_LENGTH else "l" if is_text else "r"
            for length, is_text in zip(lengths, _find_text_columns(table), strict=True)
        ),
        environment="longtable" if lengths.max() > _MAX_UNWRAPPED_LENGTH else "table",
        multicol_align="c",
        hrules=True,
    )


def format_difference(mean: float, low: float, high: float) -> str:
    return f"{mean:+z.1f} ({low:.1f} to {high:.1f})"


def _find_text_columns(table: ReportTable) -> list[bool]:
    """Return whether each column, starting with the index, contains text rather than numbers."""
    return [True, *table.cells.map(lambda cell: cell[:1].isalpha()).any()]


def _escape_formula(value: object) -> object:
    """Prefix `value` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)
