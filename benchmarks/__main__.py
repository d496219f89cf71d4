"""Run the benchmark, and print its tables as Markdown."""

import argparse
import re
from pathlib import Path

from benchmarks import comparisons, learning_curve
from benchmarks.context import BenchmarkContext
from benchmarks.inputs import build_study, write_inputs
from pharmatag.kernels.matmul import HAS_BFLOAT16

COMPARISON_HEADER = ("Measurement", "Baseline", "Baseline result", "pharmatag", "Comparison")
SCALING_HEADER = ("Measurement", "Input size", "Time", "Time at 10x size", "Ratio")
BENCHMARKS = {
    "flair": (comparisons.compare_flair_speed, COMPARISON_HEADER),
    "flair-trained": (comparisons.compare_flair_accuracy, COMPARISON_HEADER),
    "spacy": (comparisons.compare_with_spacy, COMPARISON_HEADER),
    "curve": (learning_curve.compare_learning_curves, COMPARISON_HEADER),
    "ourselves": (comparisons.measure_workers_and_memory, COMPARISON_HEADER),
    "growth": (comparisons.measure_scaling, SCALING_HEADER),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the offline preset's directory")
    parser.add_argument(
        "--peers", type=Path, required=True, help="a Python interpreter with Flair and spaCy"
    )
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--study", type=Path, help="an offline study whose vectors are built")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--parts", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    options = parser.parse_args()

    work_directory = options.work.resolve()
    work_directory.mkdir(parents=True, exist_ok=True)
    study_directory = (options.study or work_directory / "study").resolve()
    if not options.study:
        build_study(study_directory, options.data)
    context = BenchmarkContext(
        work_directory=work_directory,
        study_directory=study_directory,
        baseline_python=options.peers.absolute(),
        repeat_count=options.repeats,
        token_counts=write_inputs(work_directory, study_directory, options.data),
    )

    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = match[1] if match else "unknown"
    print(f"Processor: {processor}, {'with' if HAS_BFLOAT16 else 'without'} bfloat16")
    for name in options.parts:
        run_benchmark, header = BENCHMARKS[name]
        rows = [header, ["---"] * len(header), *run_benchmark(context)]
        print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)


main()
