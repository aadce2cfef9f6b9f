"""All that a page is told, as JSON values.

Cards reach a page only through `scene_of`, which keeps to the task's sight. No list of earlier
moves is sent during a game, since on the task `memory` it would show the buried cards.
"""

from typing import Any

from p13agents.evaluation.report.frames import frame_of
from p13agents.playing.advice import SAMPLES, RankedMove, rank_moves
from p13agents.playing.coaching import Lesson, exact_blunders, explain_loss, hint_for
from p13agents.playing.wording import GOAL_TEXTS, describe_deck
from p13agents.support.wording import chance_in_words
from p13agents.web.games import Game, task_name
from p13agents.web.recording import RecordedTest
from p13agents.web.watching import AgentGame
from p13env import Move, Rules, State
from p13env.toolkit.game import deck_shape, is_mid_game, is_rung, scene_of

Json = dict[str, Any]

_MOST_BLUNDERS = 3  # in a review, beside the losing move
_SIGHT_WORDS = {"standard": "", "open": ", stock face up", "top": ", buried cards hidden"}
_SIGHT_SENTENCES = {
    "standard": "",
    "open": "Here the stock lies face up, with the next draw first.",
    "top": "Here you see neither the buried cards nor the stock's size: remember them.",
}
# What the chances are called and what they mean, by the agent whose chances they are.
_KINDS_OF_CHANCE = {
    "fair": {"kind": "Exact", "meaning": "Each move's chance to win, with the best play after it."},
    "solver": {
        "kind": "Exact",
        "meaning": "The stock is face up, so each move either wins or loses.",
    },
    "quick": {
        "kind": "Estimate",
        "meaning": (
            f"How often a simple player wins after each move, on {SAMPLES:,} shuffles of the "
            "unseen cards. Good play wins more often."
        ),
    },
}
_NO_CHANCE_LEFT = {
    "kind": "Exact",
    "meaning": "The game can no longer be won. Undo, or play on for the score.",
}


def game_view(game: Game) -> Json:
    """Describe a game: its table, its rules in words, and its legal moves."""
    session = game.session
    state = session.state
    rules = state.rules
    return {
        "version": game.version,
        "address": game.address._asdict() if game.address else None,
        "setting": describe_task(rules),
        "goal": GOAL_TEXTS[rules.goal],
        "particulars": _describe_particulars(rules),
        "ranks": list(deck_shape(rules.start).ranks),
        "table": frame_of(state, action=None),
        "moves": [move_view(state, move.action) for move in session.legal_moves()],
        "movesMade": session.moves_made,
        **_outcome_view(state),
    }


def progress_view(test: RecordedTest) -> Json:
    """Describe how far a recorded test has come."""
    return {"game": test.game_number, "games": len(test.deals), "outcomes": test.outcomes}


def describe_task(rules: Rules) -> str:
    """Return a task's name with what sets it apart, such as "open3: hand of 3, stock face up"."""
    start = ""
    if is_mid_game(rules.start):
        start = ", from mid-game"
    elif is_rung(rules.start):
        start = f", {deck_shape(rules.start).size} cards"
    return f"{task_name(rules)}: hand of {rules.hand_size}{_SIGHT_WORDS[rules.sight]}{start}"


def move_view(state: State, action: int) -> Json:
    """Describe a legal move by the cards that it takes, and in words."""
    scene = scene_of(state)
    move = Move.from_action(action, state.observation())
    return {
        "cards": scene.cards_of(move),
        "isDiscard": move.kind == "discard",
        "text": scene.describe(move),
    }


def hint_view(state: State) -> Json:
    """Work out a hint. This is slow, as are all the views below."""
    hint = hint_for(state)
    return {"move": move_view(state, hint.action), "text": hint.text}


def chances_view(state: State) -> Json:
    """Work out each legal move's chance to win, the best first."""
    advice = rank_moves(state, SAMPLES)
    is_lost = all(move["provably_lost"] for move in advice.moves)
    explanation = _NO_CHANCE_LEFT if is_lost else _KINDS_OF_CHANCE[advice.chance_of]

    moves = []
    for move in advice.moves:
        label = _chance_label(move, is_estimate=advice.chance_of == "quick")
        view = move_view(state, move["action"])
        moves.append({**view, "chance": move["win_chance"], "label": label})
    return {**explanation, "moves": moves}


def review_view(start: State, actions: list[int], won: bool) -> Json:
    """Work out where a finished game was lost, and which other moves gave some chance away."""
    summary = "The game was won."
    losing_move = None
    if not won:
        summary, losing_move = explain_loss(start, actions)

    lessons = [losing_move] if losing_move else []
    listed_moves = [lesson.move for lesson in lessons]
    blunders = [each for each in exact_blunders(start, actions) if each.move not in listed_moves]
    lessons += blunders[:_MOST_BLUNDERS]
    if won and lessons:
        summary = "The game was won, with some luck: there were safer moves."
    elif lessons and not losing_move:
        summary += " That could not be known at the time, and there were safer moves."
    return {"summary": summary, "lessons": [_lesson_view(lesson) for lesson in lessons]}


def agent_result_view(agent_game: AgentGame) -> Json:
    """Have an agent finish its game, and describe how it ended."""
    agent_game.finish()
    return {"movesMade": len(agent_game.actions), **_outcome_view(agent_game.state)}


def _chance_label(move: RankedMove, is_estimate: bool) -> str:
    """Write a move's chance in short, as it stands on a card."""
    if move["provably_lost"]:
        return "loses"
    if not is_estimate:
        return chance_in_words(move["win_chance"])
    label = chance_in_words(move["win_chance"], decimals=0)
    is_a_bound = label.startswith(("<", ">"))
    return label if is_a_bound else f"≈ {label}"


def _describe_particulars(rules: Rules) -> str:
    """Say what the rules' screen must add for this task. That may be nothing."""
    start = "This task begins late in a game." if is_mid_game(rules.start) else ""
    sentences = [describe_deck(rules), start, _SIGHT_SENTENCES[rules.sight]]
    return " ".join(sentence for sentence in sentences if sentence)


def _outcome_view(state: State) -> Json:
    """Describe how a game stands."""
    return {
        "isOver": state.over,
        "isWon": state.won,
        "score": state.score,
        "cardsLeft": state.cards_left,
    }


def _lesson_view(lesson: Lesson) -> Json:
    """Describe a move of a review, with the table as it was before it."""
    position = lesson.position
    return {
        "move": lesson.move,
        "cause": lesson.cause,
        "text": lesson.text,
        "table": frame_of(position, action=None),
        "played": move_view(position, lesson.action),
        "better": move_view(position, lesson.better_action),
    }
