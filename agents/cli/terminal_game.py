"""The game in the terminal, for `p13 play`. Every screen fits in 80 columns and 24 rows.

The loop draws the table with a message under it, reads a line, and carries it out. A line is a move
or a command such as "hint". The game itself is a `Session`.
"""

import contextlib
import os
import sys
import textwrap

from p13agents.playing.coaching import explain_loss, hint_for
from p13agents.playing.session import PERSON_SEAT, Reply, Session
from p13agents.playing.wording import GOAL_TEXTS, as_sentence, describe_deck
from p13agents.support.console import printable
from p13env import InputError, Move, State
from p13env.toolkit.envs import draw_text
from p13env.toolkit.game import scene_of
from p13env.toolkit.notation import clean

_SCREEN_WIDTH = 79
_MAX_MESSAGE_LINES = 4
_CLEAR_SCREEN = "\x1b[H\x1b[2J"

_COMMANDS_LINE = 'Pair: "5 8"   King: "K"   Discard: "d 9"   hint  moves  undo  rules  quit'
_GAME_OVER_LINE = "Type undo, or press Enter to leave."
_RULES_TEXT = """\
Remove cards in pairs that add up to 13 (A is 1, J 11, Q 12), and kings alone.

Cards in play are your hand and those in [brackets]: pyramid cards with nothing
on them, and the top of the pile. Any two can pair, except two hand cards: for
those, discard one and pair the other with it.

You may discard a hand card at any time. It buries the top of the pile until it
is removed itself. Your hand refills from the stock after every move.

{goal}
The game is lost when the stock is empty and nothing more can be removed.
Your score is what is left in the pyramid: lower is better.
{extra_rules}
Type the cards, such as "5 8", "10 3", "K" or "d 9". Where that could mean two
moves you are asked; a suit ("5 8h") or a place ("5 top 8") settles it at once.
"""
_SIGHT_TEXTS = {
    "standard": "",
    "open": '\nThe stock lies face up: "draws" lists it, the next card first.\n',
    "top": "\nYou see neither the cards under the top nor the stock's size: remember them.\n",
}


class TerminalGame:
    """One game that a person plays by typing.

    Args:
        session: The game.
        title: What the heading calls the deal.
    """

    def __init__(self, session: Session, title: str) -> None:
        self._session = session
        self._rules = session.start.rules
        self._title = title
        self._is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._offered_moves: list[Move] = []  # what the last line could mean, if it was ambiguous

    @property
    def _state(self) -> State:
        """The present position."""
        return self._session.state

    def run(self) -> None:
        """Play until the person quits, or the input ends."""
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (importing it gives `input` its arrow keys)

        message = ""
        while True:
            self._draw_screen(message)
            try:
                line = clean(input("> ")).strip().lower()
                if self._asks_to_quit(line):
                    return
                message = self._carry_out(line)
            except InputError as error:
                message = as_sentence(str(error))
            except EOFError:
                print()
                return

    # Reading the person's lines. A method that carries one out returns the message to show next.

    def _asks_to_quit(self, line: str) -> bool:
        """Return whether a line ends the program. During a game a bare "q" is a queen."""
        if line in ("quit", "exit"):
            return True
        return self._state.over and line in ("", "q")

    def _carry_out(self, line: str) -> str:
        """Carry out a command, or else play the move that the line names."""
        # A choice of moves is on offer for one line only.
        offered_moves = self._offered_moves
        self._offered_moves = []

        if line in ("u", "undo"):
            self._session.undo()
            return "Taken back."
        if line in ("r", "rules", "help", "?"):
            self._show_rules()
            return ""
        if self._state.over or not line:
            return ""
        if line in ("h", "hint"):
            return hint_for(self._state).text
        if line in ("m", "moves"):
            return self._list_removals()
        for number, move in enumerate(offered_moves, start=1):
            if line == str(number):
                return self._play(move.action)
        return self._play_typed_move(line)

    def _list_removals(self) -> str:
        """List the legal moves other than discards."""
        scene = scene_of(self._state)
        moves = self._session.legal_moves()
        removals = [scene.describe(move) for move in moves if move.kind != "discard"]
        if not removals:
            return "You can only discard."
        return f"You can {'; '.join(removals)}."

    def _play_typed_move(self, line: str) -> str:
        """Play the move that a line names. If it could be one of several, ask which."""
        scene = scene_of(self._state)
        matching_moves = self._session.moves_named(line)
        if len(matching_moves) == 1:
            return self._play(matching_moves[0].action)

        self._offered_moves = matching_moves
        options = []
        for number, move in enumerate(matching_moves, start=1):
            short_description = scene.describe(move).replace("pair ", "").replace(" with ", " + ")
            options.append(f"{number}) {short_description}")
        return "Which one?  " + "  ".join(options)

    # Playing the game.

    def _play(self, action: int) -> str:
        """Play the person's action and the opponents' replies, and say what happened."""
        message = _describe_replies(self._session.play(action))
        if self._state.over:
            message = f"{message} {self._describe_outcome()}".strip()
        return message

    def _describe_outcome(self) -> str:
        """Say how the game ended, and in a lost solo game why."""
        if PERSON_SEAT in self._state.winners:
            return f"You won, in {self._session.moves_made} moves."
        if self._rules.players > 1:
            return "You lost."
        return str(explain_loss(self._session.start, self._session.actions))

    # Drawing.

    def _draw_screen(self, message: str) -> None:
        """Draw the heading, the table, the message, and a line on what can be typed."""
        use_colour = self._is_terminal and not os.environ.get("NO_COLOR")
        table = draw_text(scene_of(self._state), use_colour, viewer=PERSON_SEAT)
        heading = f"Pyramid13, {self._title}"
        message_lines = textwrap.wrap(
            printable(message), _SCREEN_WIDTH, max_lines=_MAX_MESSAGE_LINES, placeholder="..."
        )

        self._clear_screen()
        print(heading[:_SCREEN_WIDTH])
        print(table, end="")
        for message_line in message_lines:
            print(message_line)
        print(_GAME_OVER_LINE if self._state.over else _COMMANDS_LINE)

    def _show_rules(self) -> None:
        """Show the rules of this game on a screen of their own."""
        rules = self._rules
        extra_rules = ""
        if rules.players > 1:
            who_wins = "You all win together." if rules.cooperative else "Whoever is out then wins."
            extra_rules += f"\nA discard ends your turn. {who_wins}\n"
        if deck := describe_deck(rules):
            extra_rules += f"\n{deck}\n"
        extra_rules += _SIGHT_TEXTS[rules.sight]

        self._clear_screen()
        print(_RULES_TEXT.format(goal=GOAL_TEXTS[rules.goal], extra_rules=extra_rules))
        if self._is_terminal and sys.stdin.isatty():
            input("Press Enter to go on. ")

    def _clear_screen(self) -> None:
        """Clear a terminal. In a pipe or a file, leave an empty line between screens instead."""
        if self._is_terminal:
            print(_CLEAR_SCREEN, end="")
        else:
            print()


def _describe_replies(replies: list[Reply]) -> str:
    """List the opponents' moves, with a sentence for each seat."""
    moves_by_player: dict[str, list[str]] = {}
    for reply in replies:
        player = f"Seat {reply.seat} ({reply.name})"
        moves_by_player.setdefault(player, []).append(_describe_briefly(reply.move))
    return " ".join(f"{player}: {', '.join(moves)}." for player, moves in moves_by_player.items())


def _describe_briefly(move: Move) -> str:
    """Return a move as only its cards, such as "5+8", "K" or "discard 9"."""
    # In a move's full description, every word but the cards' names is in lower case.
    card_names = [word for word in str(move).split() if not word.islower()]
    cards = "+".join(card_names)
    if move.kind == "discard":
        return f"discard {cards}"
    return cards
