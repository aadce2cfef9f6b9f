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


def layer_and_optimizer():
    torch.manual_seed(0)
    layer = torch.nn.Linear(6, 4)
    return layer, MuonAdam(layer.parameters(), 0.1, decay=0.3)


def loss_of(layer):
    return layer(torch.eye(6)).square().mean()


def take_steps(layer, optimizer, count):
    for _ in range(count):
        optimizer.zero_grad()
        loss_of(layer).backward()
        optimizer.step()
    return layer.state_dict()


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_a_scaler_changes_no_step_and_skips_an_overflow():
    layer, optimizer = layer_and_optimizer()
    scaler = torch.amp.GradScaler("cpu")
    for factor in (1, torch.inf, 1, 1):
        optimizer.zero_grad()
        scaler.scale(loss_of(layer) * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    assert_same(layer.state_dict(), take_steps(*layer_and_optimizer(), 3))


def test_a_closure_and_a_hook_run_once_and_the_gradients_stay():
    layer, optimizer = layer_and_optimizer()
    torch.optim.Adam(layer.parameters())  # from here on, Adam's own step runs the hooks too
    calls = []
    optimizer.register_step_post_hook(lambda *_: calls.append("hook"))

    def closure():
        calls.append("closure")
        loss_of(layer).backward()
        return 0.25

    assert optimizer.step(closure) == 0.25
    assert calls == ["closure", "hook"] and layer.weight.grad is not None
    assert_same(layer.state_dict(), take_steps(*layer_and_optimizer(), 1))


def test_a_copy_and_a_second_group_take_the_same_steps():
    expected = take_steps(*layer_and_optimizer(), 2)
    assert_same(take_steps(*copy.deepcopy(layer_and_optimizer()), 2), expected)

    layer, _ = layer_and_optimizer()
    grouped = MuonAdam([{"params": [layer.bias]}, {"params": [layer.weight]}], 0.1, decay=0.3)
    assert_same(take_steps(layer, grouped, 2), expected)
