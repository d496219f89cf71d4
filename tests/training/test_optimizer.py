import pytest
import torch
from torch.testing import assert_close

from pharmatag.training.optimizer import FlatAdam, apply_torch_update


@pytest.mark.parametrize("reference_class", [torch.optim.Adam, torch.optim.NAdam])
@pytest.mark.parametrize("use_gpu_update", [False, True])
def test_flat_adam_matches_torch(reference_class, use_gpu_update, monkeypatch):
    if use_gpu_update:
        monkeypatch.setattr("pharmatag.training.optimizer._apply_kernel_update", apply_torch_update)
    torch.manual_seed(0)
    actual, expected = torch.nn.Linear(4, 3), torch.nn.Linear(4, 3)
    expected.load_state_dict(actual.state_dict())
    optimizer = FlatAdam(
        actual.parameters(),
        nesterov=reference_class is torch.optim.NAdam,
        max_gradient_norm=2.0,
        rate_scales={actual.bias: 0.5},
    )
    parameter_groups = [{"params": expected.weight}, {"params": expected.bias, "lr": 0.005}]
    reference = reference_class(parameter_groups, lr=0.01)
    for inputs in torch.randn(60, 5, 4):
        optimizer.step(actual(inputs).square().sum(), 0.01)
        reference.zero_grad()
        expected(inputs).square().sum().backward()
        torch.nn.utils.clip_grad_norm_(expected.parameters(), 2.0)
        reference.step()
    assert_close(actual.state_dict(), expected.state_dict(), atol=1e-5, rtol=1e-4)
