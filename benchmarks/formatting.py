"""Formatting of table rows. `title` names the measurement, and `baseline` the compared system."""

from collections.abc import Sequence
from statistics import median

from benchmarks.processes import ProcessMeasurement

Row = Sequence[str]


def format_time_row(
    title: str, baseline: str, baseline_seconds: Sequence[float], seconds: Sequence[float]
) -> Row:
    """Return the median durations, and the median speedup over the paired repetitions."""
    speedup = median(a / b for a, b in zip(baseline_seconds, seconds, strict=True))
    durations = (format_duration(median(values)) for values in (baseline_seconds, seconds))
    return title, baseline, *durations, f"{speedup:.2f}x" if speedup < 3 else f"{speedup:.1f}x"


def format_memory_row(
    title: str, baseline: str, baseline_process: ProcessMeasurement, process: ProcessMeasurement
) -> Row:
    """Return both peak memory sizes, and that of `process` as a percentage of the baseline's."""
    sizes = (f"{measurement.peak_mb:,.0f} MB" for measurement in (baseline_process, process))
    return title, baseline, *sizes, f"{process.peak_mb / baseline_process.peak_mb:.0%}"


def format_f1_row(title: str, baseline: str, baseline_f1: float, f1: float) -> Row:
    """Return both F1 percentages and their difference."""
    return title, baseline, f"{baseline_f1:.2f}", f"{f1:.2f}", f"{f1 - baseline_f1:+.2f}"


def format_duration(seconds: float) -> str:
    """Return `seconds` with three significant digits and a unit."""
    return f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
