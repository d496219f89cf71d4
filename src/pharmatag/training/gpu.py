"""GPU settings that make training deterministic and as precise as on a CPU."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pharmatag.errors import PharmatagError


def configure_gpu(device: str) -> None:
    """Check that `device` exists, and change torch's process-wide settings."""
    gpu_count = torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= gpu_count:
        available_devices = ", ".join(f"cuda:{index}" for index in range(gpu_count)) or "none"
        raise PharmatagError(f"device={device} is not available; GPUs: {available_devices}")
    torch.backends.cudnn.allow_tf32 = False  # TF32 has a 10-bit mantissa
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # required for determinism
    torch.use_deterministic_algorithms(True, warn_only=True)


@contextmanager
def translate_oom_error() -> Iterator[None]:
    """Convert torch's OutOfMemoryError into a PharmatagError."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise PharmatagError(
            "the GPU is out of memory: stop other processes on it, or lower batch_size "
            "(for a transformer, encoder.batch_size)"
        ) from None
