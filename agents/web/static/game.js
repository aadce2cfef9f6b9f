// Which game is on the table: opening one by its address, and changing it.

import { askWatchedAgent, showAgents } from "./agents.js";
import { drawGame } from "./board.js";
import { showCoach } from "./coach.js";
import { warn } from "./messages.js";
import * as panels from "./panels.js";
import { typedMove } from "./picking.js";
import { fetchGame, sendCommand, urlOf } from "./requests.js";
import { isShown, shown } from "./shown.js";
import { fillInRules, showRules } from "./surroundings.js";

const WRONG_CHOICE = 400; // the status of a refusal that leaves the page up to date

let isWaiting = false; // whether a change is on its way. No other is sent meanwhile

/** Show the game of the page's own address. If there is none, say why, and show the first game. */
export async function openLocation() {
  let refusal = null;
  try {
    const game = await fetchGame(location.search).catch((error) => {
      refusal = error;
      return fetchGame({});
    });
    history.replaceState(null, "", game.address ? urlOf(game.address) : "/");
    showGame(game);
    // Everyone who is measured is shown the same rules before their first move.
    const isStartOfTest = game.test?.game === 1 && game.movesMade === 0;
    if (isStartOfTest) showRules();
  } catch (error) {
    refusal = error;
  }
  if (refusal) warn(refusal);
}

/** Go to the game whose address differs from this one's by `changes`. */
export async function goTo(changes) {
  try {
    const game = await fetchGame({ ...shown.game.address, watch: "", ...changes });
    history.pushState(null, "", urlOf(game.address));
    showGame(game);
    scrollTo({ top: 0 });
  } catch (error) {
    panels.showChoice(shown.game);
    warn(error);
  }
}

/** Have the server change the game. For a move, `removed` lists the cards that it takes. */
export async function command(name, body = {}, removed = null) {
  if (isWaiting) return;
  const { game } = shown;
  isWaiting = true;
  try {
    const changedGame = await sendCommand(name, game, body);
    if (isShown(game)) showGame(changedGame, removed);
  } catch (error) {
    if (error.status !== WRONG_CHOICE) await openLocation();
    warn(error);
  } finally {
    isWaiting = false;
  }
}

export function play(move) {
  command("move", { move: typedMove(move) }, move.isDiscard ? [] : move.cards);
}

/** Show a game that the server has sent. After a move, `removed` lists the cards that it took. */
function showGame(game, removed = null) {
  const followsMove = removed !== null;
  Object.assign(shown, { game, lesson: null, comingMove: null });
  if (game.isOver || !followsMove) shown.isPlayingOn = false;
  drawGame(removed);
  document.body.dataset.movesMade = game.movesMade; // tests and the benchmark wait for this

  if (!followsMove) fillInRules(game);
  if (game.test) {
    panels.showProgress(game);
    return;
  }
  if (!followsMove) panels.showChoice(game);
  if (game.address.watch && !game.isOver) askWatchedAgent(game, play);
  showCoach(game);
  if (!followsMove || game.isOver) showAgents(game, (watch) => goTo({ watch }));
}
