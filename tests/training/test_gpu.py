"""Tests of the GPU configuration that run without a GPU. test_cuda.py requires one."""

import pytest
import torch

from pharmatag.errors import PharmatagError
from pharmatag.training.gpu import configure_gpu


@pytest.mark.parametrize(
    ("device", "gpu_count", "expected"),
    [("cuda", 0, "none"), ("cuda:1", 1, "cuda:0"), ("cuda:999", 2, "cuda:0, cuda:1")],
)
def test_configure_gpu_error_lists_the_available_devices(monkeypatch, device, gpu_count, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
    with pytest.raises(
        PharmatagError, match=f"device={device} is not available; GPUs: {expected}$"
    ):
        configure_gpu(device)
