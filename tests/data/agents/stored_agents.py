"""The user's code that `tests/data/0.2.0/pickles.xz` names."""


def first_legal(observation, mask):
    return mask.argmax()


def given_rules(observation, mask, rules):
    return mask.argmax()


def failing(observation, mask):
    raise ValueError


def model(prompt):
    return "Move: 1"


class Batched:
    def act(self, observations, masks):
        return masks.argmax(1)


class ByGame:
    def new_game(self, rng):
        return first_legal


class InBatches:
    def new_games(self, count, rng):
        return Batched().act
