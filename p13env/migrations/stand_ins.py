"""Stand-ins for pickled classes that are gone. Each turns into today's object."""

from p13env.plain.view import PlayerView


class View:
    """A view was a tuple of five parts. Unpickling then sets its `stock`, if it had one."""

    def __new__(cls, *parts: tuple) -> PlayerView:  # type: ignore[misc]
        """Return today's view with these parts."""
        return PlayerView(*parts)
