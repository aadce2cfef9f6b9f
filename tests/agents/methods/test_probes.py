"""Checking a network on its stored positions."""

from functools import partial

import torch

import p13agents
from p13agents import nn
from p13agents.methods.probes import matches_probes, record_probes
from p13agents.support.weights import Weights
from p13env import Rules


def test_a_network_is_checked_on_one_thread_and_the_caller_keeps_its_own(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    network = nn.QNetwork()
    agent = p13agents.load(network)
    description = {"rules": Rules().as_dict(), "probes": record_probes(agent, Rules())}
    threads_seen = set()
    network.register_forward_hook(lambda *_: threads_seen.add(torch.get_num_threads()))

    torch.set_num_threads(2)
    assert matches_probes(agent, Weights({}, description))
    assert threads_seen == {1} and torch.get_num_threads() == 2
