"""Execution of timed subprocesses with a fixed CPU affinity."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

BIN_DIRECTORY = Path(sys.executable).parent
_CORE_IDS = sorted(os.sched_getaffinity(0))
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# GNU time measures the memory, because a direct child would inherit this process's peak RSS.
_TIME_COMMAND = ("/usr/bin/env", "time", "--format", "%M")


class ProcessMeasurement(NamedTuple):
    """The resource use and the output of a command."""

    seconds: float  # includes start-up
    peak_mb: float  # the peak RSS of the largest process
    timed_lines: list[tuple[float, str]]  # the elapsed seconds and the text of each output line

    @property
    def result(self) -> dict[str, Any]:
        """The last JSON object in the output."""
        lines = (line for _, line in reversed(self.timed_lines) if line.startswith("{"))
        return json.loads(next(lines))


def run_process(*command: object, core_count: int = 1) -> ProcessMeasurement:
    """Run `command` on `core_count` cores. If it fails, exit with the end of its output."""
    print("  running", *(Path(str(a)).name for a in command), file=sys.stderr, flush=True)
    start_time = time.perf_counter()
    with subprocess.Popen(
        [*_TIME_COMMAND, *map(str, command)],
        env=os.environ | dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"),
        preexec_fn=lambda: os.sched_setaffinity(0, _CORE_IDS[:core_count]),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout
        timed_lines = [(time.perf_counter() - start_time, line) for line in process.stdout]
    seconds = time.perf_counter() - start_time
    if process.returncode:
        raise SystemExit("".join(line for _, line in timed_lines[-30:]))
    return ProcessMeasurement(seconds, int(timed_lines[-1][1]) / 1024, timed_lines[:-1])


def run_cli(*arguments: object, core_count: int = 1) -> ProcessMeasurement:
    """Run the `pharmatag` command with `arguments`."""
    return run_process(BIN_DIRECTORY / "pharmatag", *arguments, core_count=core_count)


def run_pharmatag_task(task: str, *arguments: object) -> ProcessMeasurement:
    """Run the function `task` of `benchmarks.pharmatag_tasks` in a subprocess."""
    return run_process(sys.executable, "-m", "benchmarks.pharmatag_tasks", task, *arguments)
