import os
import shutil
import subprocess
import sys
from pathlib import Path

import pharmatag

KERNEL_SOURCE = """
from pharmatag.kernels.jit import kernel
from pharmatag.example_helper import get_value

@kernel
def compute_value():
    return get_value()

print(compute_value(), sum(compute_value.stats.cache_hits.values()))
"""
HELPER_SOURCE = """
from pharmatag.example_constant import VALUE
from pharmatag.kernels.jit import inline

@inline
def get_value():
    return VALUE
"""


def test_kernel_cache_is_invalidated_by_indirectly_imported_constant(tmp_path):
    package_directory = shutil.copytree(
        Path(pharmatag.__file__).parent,
        tmp_path / "pharmatag",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (package_directory / "example_kernel.py").write_text(KERNEL_SOURCE)
    (package_directory / "example_helper.py").write_text(HELPER_SOURCE)

    def run_kernel(value):
        """Return the kernel's result and its cache hit count."""
        (package_directory / "example_constant.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-c", "import pharmatag.example_kernel"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return list(map(int, subprocess.check_output(command, env=environment).split()))

    assert [run_kernel(1), run_kernel(1), run_kernel(20)] == [[1, 0], [1, 1], [20, 0]]
