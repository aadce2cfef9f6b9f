"""The random generators that agents are given."""

from p13agents.core.policy import agent_rng


def test_a_generator_does_not_show_its_games_place():
    for game in (0, 1, 9999):
        rng = agent_rng(0, game, 0)
        sequence = rng.bit_generator.seed_seq
        assert sequence.entropy > 2**200 and not sequence.spawn_key
        assert rng.spawn(1)[0].random() != agent_rng(0, game + 1, 0).spawn(1)[0].random()
