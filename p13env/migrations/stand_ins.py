"""Stand-ins for classes that earlier releases pickled, and that no longer exist.

`FORMER_NAMES` leads unpickling to a stand-in, which builds the object that has replaced it.
"""

from p13env.plain.view import PlayerView


class View:
    """The former result of `decode`, a tuple of the pyramid, free cards, pile, hand and unseen.

    It kept an open stock as an attribute, which unpickling sets on the new object afterwards.
    """

    def __new__(cls, *fields: tuple) -> PlayerView:  # type: ignore[misc]
        """Return a `PlayerView` with these five fields."""
        return PlayerView(*fields)
