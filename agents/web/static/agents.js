// Asking the agents: how each fared on a deal, and the next move of the one that is watched.

import { markMove } from "./board.js";
import { say, warn } from "./messages.js";
import * as panels from "./panels.js";
import { QuestionQueue } from "./requests.js";
import { isShown, shown } from "./shown.js";

const MS_BETWEEN_MOVES = 800;

const queue = new QuestionQueue();

/** List the agents and, after a game, have each play its deal. `onWatch(name)` follows a link. */
export function showAgents(game, onWatch) {
  const cells = panels.listAgents(game, onWatch);
  if (!game.isOver) return;
  for (const [agent, cell] of cells) {
    cell.textContent = "…";
    queue.ask("agent-result", game, {
      query: { agent },
      onAnswer: (result) => panels.showAgentResult(cell, result),
      onError: (error) => (cell.textContent = error.message),
    });
  }
}

/** Show the watched agent's next move. If it is playing on, `play(move)` follows after a pause. */
export function askWatchedAgent(game, play) {
  const name = game.address.watch;
  say("is thinking…", { title: name });
  queue.ask("agent-move", game, {
    onAnswer(move) {
      shown.comingMove = move;
      markMove(move);
      say(`will ${move.text}.`, { title: name });
      setTimeout(() => {
        if (isShown(game) && shown.isPlayingOn) play(move);
      }, MS_BETWEEN_MOVES);
    },
    onError: warn,
  });
}
