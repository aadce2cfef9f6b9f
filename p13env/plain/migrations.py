"""What opens the pickles of earlier releases."""

from ..support.former_homes import keep_former_home
from . import view
from .view import PlayerView


class View:
    """A view was a tuple of five parts. Unpickling then sets its `stock`, if it had one."""

    def __new__(cls, *parts: tuple) -> PlayerView:  # type: ignore[misc]
        return PlayerView(*parts)


def keep_former_classes() -> None:
    keep_former_home("p13env.view", View=__name__)
    vars(view)["View"] = View
