// What the page is showing. The other scripts read this, and then draw it.

export const shown = {
  game: null, // as views.py describes it
  lesson: null, // the move of the review that the table shows in place of the game's end
  chances: [], // the legal moves with their chances, once the coach has worked them out
  comingMove: null, // the watched agent's, once it has chosen
  isPlayingOn: false, // whether the watched agent moves by itself
};

/** Return whether a game is still on the table, with no move made since. */
export function isShown(game) {
  return game === shown.game;
}

/** Return "play", "watch", "lesson" or "test". index.html says what shows in each. */
export function currentMode() {
  if (shown.game.test) return "test";
  if (shown.lesson) return "lesson";
  return shown.game.address.watch ? "watch" : "play";
}

export function isTestFinished({ test }) {
  return test !== undefined && test.outcomes.length === test.games;
}
