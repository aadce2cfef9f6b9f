"""The requests that a page makes under /api/, and their answers.

A request names its game in its query, as the page's address does. All but `GET /api/game` also name
the `version` that the page shows. A POST changes the game, and is answered with the game as it then
is. A GET changes nothing.

Games are touched under one lock, which is held only briefly. Slow work gets a copy of its position,
and runs on a thread of its own, so that moves are answered meanwhile.
"""

import threading
from collections.abc import Callable, Mapping

from p13agents.playing.session import Session
from p13agents.web import views
from p13agents.web.background import BackgroundThread
from p13agents.web.games import FreePlay, Game, RefusedError, rehearse
from p13agents.web.recording import RecordedTest
from p13agents.web.views import Json
from p13agents.web.watching import Agents
from p13env import InputError, State
from p13env.toolkit.support import check_integer, short_repr

Query = Mapping[str, str]

_LONGEST_MOVE = 100  # characters
_TASKS_TO_REHEARSE = ("classic", "tiny")  # a task in mid-game is dealt by other code


class StaleError(InputError):
    """The request comes from a page that shows an earlier version of its game."""


class Api:
    """What every server answers. Each subclass adds its own `questions` and `commands`.

    Args:
        games: The games that it serves.

    Attributes:
        questions: By name, the function of the query that answers each GET.
        commands: By name, the function of the game and the request's body that each POST calls.
    """

    def __init__(self, games: FreePlay | RecordedTest) -> None:
        self._games = games
        self._lock = threading.Lock()
        self.questions: dict[str, Callable[[Query], Json]] = {"game": self._show_game}
        self.commands: dict[str, Callable[[Game, Json], None]] = {"move": self._move}

    def warm_up(self) -> None:
        """Load, or else compile, all the code that a move needs.

        Otherwise the first click would wait for that, and for whatever the coach is compiling.
        """
        for task in _TASKS_TO_REHEARSE:
            views.game_view(Game(rehearse(State(0, task=task))))

    def answer(self, name: str, query: Query) -> Json:
        """Answer a GET."""
        if name not in self.questions:
            raise self._refusal(name)
        return self.questions[name](query)

    def carry_out(self, name: str, query: Query, body: Json) -> Json:
        """Carry out a POST, and return the game that is then on the table."""
        if name not in self.commands:
            raise self._refusal(name)
        with self._lock:
            self.commands[name](self._current_game(query), body)
            return self._view(self._games.game_at(query))

    def _refusal(self, name: str) -> InputError:
        """Return the error for a request that this server does not offer."""
        return InputError(
            f"there is no such request as {short_repr(name)}: "
            f"GET {', '.join(self.questions)}, or POST {', '.join(self.commands)}"
        )

    def _view(self, game: Game) -> Json:
        """Return all that the page needs to draw a game."""
        return views.game_view(game)

    def _current_game(self, query: Query) -> Game:
        """Return a query's game, and check that its page is up to date. The lock must be held."""
        game = self._games.game_at(query)
        if "version" not in query:
            raise InputError("the request names no version: take it from GET /api/game")
        if query["version"] != game.version:
            raise StaleError(
                "this game had moved on, perhaps in another tab, so nothing was changed"
            )
        return game

    def _show_game(self, query: Query) -> Json:
        """Return a query's game, whichever version its page shows."""
        with self._lock:
            return self._view(self._games.game_at(query))

    def _move(self, game: Game, body: Json) -> None:
        """Play the move that the body names as the terminal takes it, such as "5♠ 8♥" or "d 9"."""
        text = body.get("move")
        if not isinstance(text, str) or len(text) > _LONGEST_MOVE:
            raise InputError(f'a move is text such as "5 8", "K" or "d 9", not {short_repr(text)}')
        moves = game.session.moves_named(text)
        if len(moves) > 1:
            raise InputError(f"{short_repr(text)} could be {len(moves)} moves: add the suits")
        self._games.play(game, moves[0].action)


class RecordedTestApi(Api):
    """The requests of a recorded test, which has no coach and no way back.

    Args:
        test: The test.
    """

    def __init__(self, test: RecordedTest) -> None:
        super().__init__(test)
        self._test = test
        self.commands["next"] = lambda game, body: test.deal_next_game()

    def warm_up(self) -> None:
        """Also load what a game's last move needs, which stores the result."""
        super().warm_up()
        self._test.warm_up()

    def _refusal(self, name: str) -> InputError:
        return RefusedError("a recorded test has no hints, no undo and no second tries")

    def _view(self, game: Game) -> Json:
        return {**super()._view(game), "test": views.progress_view(self._test)}


class FreePlayApi(Api):
    """The requests of free play, with the coach and the agents.

    Args:
        games: The games.
        agents: The agents that can be watched.
    """

    def __init__(self, games: FreePlay, agents: Agents) -> None:
        super().__init__(games)
        self._agents = agents
        self._tasks = {
            name: views.describe_task(rules) for name, rules in games.rules_by_task.items()
        }
        # The solvers keep large tables for each thread, so the coach has only one. The agents have
        # another, so that one that hangs does not silence the coach.
        self._coach_thread = BackgroundThread("the coach")
        self._agent_thread = BackgroundThread("an agent")

        self.commands |= {"undo": self._undo, "back": self._go_back}
        self.questions |= {
            "hint": self._hint,
            "chances": self._chances,
            "review": self._review,
            "agent-move": self._agent_move,
            "agent-result": self._agent_result,
        }

    def _view(self, game: Game) -> Json:
        rules = game.session.start.rules
        if game.address and game.address.watch:
            self._agents.check(game.address.watch, rules)
        agents = self._agents.on_offer(rules)
        return {**super()._view(game), "tasks": self._tasks, "agents": agents}

    def _undo(self, game: Game, body: Json) -> None:
        """Take back the last move."""
        game.session.undo()
        game.mark_changed()

    def _go_back(self, game: Game, body: Json) -> None:
        """Keep only the first `movesMade` moves. With 0, the game starts again."""
        session = game.session
        moves_kept = check_integer("movesMade", body.get("movesMade"), 0, session.moves_made)
        session.go_back_to(moves_kept)
        game.mark_changed()

    def _hint(self, query: Query) -> Json:
        """Have the coach suggest a move."""
        return self._ask(self._coach_thread, query, lambda game: views.hint_view(game.state))

    def _chances(self, query: Query) -> Json:
        """Have the coach work out each legal move's chance."""
        return self._ask(self._coach_thread, query, lambda game: views.chances_view(game.state))

    def _review(self, query: Query) -> Json:
        """Have the coach go over a finished game."""

        def review(game: Session) -> Json:
            return views.review_view(game.start, game.actions, game.state.won)

        return self._ask(self._coach_thread, query, review, after_the_game=True)

    def _agent_move(self, query: Query) -> Json:
        """Have the watched agent choose its next move."""

        def choose_move(game: Session) -> Json:
            agent_game = self._agents.game_of(query.get("watch", ""), game.start)
            return views.move_view(game.state, agent_game.action_after(game.actions))

        return self._ask(self._agent_thread, query, choose_move)

    def _agent_result(self, query: Query) -> Json:
        """Have the query's `agent` play the deal of a finished game."""

        def play_deal(game: Session) -> Json:
            agent_game = self._agents.game_of(query.get("agent", ""), game.start)
            return views.agent_result_view(agent_game)

        return self._ask(self._agent_thread, query, play_deal, after_the_game=True)

    def _ask(
        self,
        thread: BackgroundThread,
        query: Query,
        work: Callable[[Session], Json],
        after_the_game: bool = False,
    ) -> Json:
        """Do slow work on a copy of a query's game, and wait for it without the lock.

        Args:
            thread: The thread that does the work.
            query: The request's query.
            work: Returns the answer, given the copy.
            after_the_game: Whether the work is for a finished game, and not for one in play. Such
                work knows the stock's order, which a game in play must not learn from it.
        """
        with self._lock:
            session = self._current_game(query).session
            if after_the_game and not session.state.over:
                raise RefusedError("that would give the hidden cards away: finish the game first")
            if session.state.over and not after_the_game:
                raise InputError("the game is over")
            copy = session.copy()
        return thread.run(lambda: work(copy))
