"""The optimiser that all our trainers share."""

import copy

import torch

from p13agents.muon import MuonAdam


def test_our_muon_agrees_with_torchs():
    torch.manual_seed(0)
    shapes = [(12, 20), (20, 12), (70, 90), (16, 16), (9,), (1, 9)]
    ours = [torch.randn(shape, requires_grad=True) for shape in shapes]
    first, theirs = copy.deepcopy(ours), copy.deepcopy(ours)
    optimizers = [
        MuonAdam(ours, 0.01, decay=0.3),
        torch.optim.Muon(theirs[:4], 0.01, 0.3, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(theirs[4:], 0.01, (0.9, 0.99)),
    ]
    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for mine, other, start in zip(ours, theirs, first, strict=True):
        assert (mine - other).norm() < 0.02 * (other - start).norm()  # torch's is in bfloat16


def test_muon_takes_a_faded_momentum_for_none():
    weight = torch.nn.Parameter(torch.zeros(4, 6))
    weight.grad = torch.eye(4, 6) * torch.tensor([[1], [1], [1e-4], [1e-20]])
    MuonAdam([weight], 0.1).step()
    assert weight.diagonal().count_nonzero() == 3
