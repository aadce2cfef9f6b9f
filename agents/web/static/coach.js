// Asking the coach. Its answers may be slow, and the game goes on meanwhile.

import { markMove, picker, showChanceTags, showLesson } from "./board.js";
import { say, warn } from "./messages.js";
import * as panels from "./panels.js";
import { QuestionQueue } from "./requests.js";
import { currentMode, shown } from "./shown.js";

const STILL_THINKING = "Still thinking. After an install, this can take half a minute.";

const queue = new QuestionQueue();

/** Ask what suits the game that has just been drawn: its chances, or at its end a review. */
export function showCoach(game) {
  byId("coach").hidden = game.isOver;
  byId("review").hidden = !game.isOver;
  askForChances();
  if (game.isOver) askForReview(game);
}

export function askForHint() {
  picker.hold(null);
  say("Thinking…");
  queue.ask("hint", shown.game, {
    onAnswer(hint) {
      markMove(hint.move);
      say(hint.text);
    },
    onError: warn,
    onSlow: () => say(STILL_THINKING),
  });
}

/** Clear the chances, and ask for them anew if the person wants them. */
export function askForChances() {
  shown.chances = [];
  showChanceTags();
  panels.clearChances(wantsChances() ? "Working them out…" : "");
  if (!wantsChances()) return;
  queue.ask("chances", shown.game, {
    onAnswer(chances) {
      if (!wantsChances()) return;
      shown.chances = chances.moves;
      showChanceTags();
      panels.showChances(chances, pointOutMove);
    },
    onError: (error) => panels.clearChances(error.message),
    onSlow: () => wantsChances() && panels.clearChances(STILL_THINKING),
  });
}

function wantsChances() {
  return byId("show-chances").checked && !shown.game.isOver;
}

/** Light up a move that the person has chosen from the list of chances. */
function pointOutMove(move) {
  if (currentMode() !== "play") return;
  picker.hold(null);
  markMove(move);
  say(`${move.text}: ${move.label}`, { title: "Lit:" });
  scrollTo({ top: 0 }); // on a phone the list is under the table
}

function askForReview(game) {
  panels.showReview({ summary: "Going over the game…" });
  queue.ask("review", game, {
    onAnswer: (review) => panels.showReview(review, showLesson),
    onError: (error) => panels.showReview({ summary: error.message }),
    onSlow: () => panels.showReview({ summary: STILL_THINKING }),
  });
}
