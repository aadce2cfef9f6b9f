// The game in the browser. The server holds the game: the page draws what it is sent, and sends
// back what the person chooses. This script connects the buttons and the keys, and starts the page.
//
// table.js, which the report shares, is loaded first. Its names, such as `byId`, need no import.

import { picker, showButtons, showHeldCard, showLesson } from "./board.js";
import { askForChances, askForHint } from "./coach.js";
import { command, goTo, openLocation, play } from "./game.js";
import { say } from "./messages.js";
import { shown } from "./shown.js";
import { setUpSurroundings } from "./surroundings.js";

const RANDOM_DEALS = 1_000_000; // far below the test deals, so that practice never shows one

// What each control does, by its id.
const CLICKS = {
  "remove": () => play(picker.removal),
  "discard": () => play(picker.discard),
  "hint": askForHint,
  "step": stepAgent,
  "auto": playOnOrPause,
  "undo": () => command("undo"),
  "restart": () => command("back", { movesMade: 0 }),
  "next-deal": () => (shown.game.test ? command("next") : dealAtRandom()),
  "to-review": () => byId("review").scrollIntoView(),
  "retry": () => command("back", { movesMade: shown.lesson.move - 1 }),
  "close-lesson": () => showLesson(null),
  "new-deal": dealAtRandom,
  "show-chances": askForChances,
};
const REPEATABLE = ["step", "auto", "undo", "show-chances"]; // a double click on these counts twice

let lastClickedId = null;

function dealAtRandom() {
  goTo({ deal: Math.floor(Math.random() * RANDOM_DEALS) });
}

function stepAgent() {
  if (shown.comingMove) play(shown.comingMove);
}

function playOnOrPause() {
  shown.isPlayingOn = !shown.isPlayingOn;
  showButtons();
  if (shown.isPlayingOn) stepAgent();
}

function clickControl(event) {
  const { id } = event.currentTarget;
  // The second click of a double click may land on a button that has taken the first one's place.
  const isFirstClick = event.detail <= 1;
  const isRepeated = id === lastClickedId && REPEATABLE.includes(id);
  if (!isFirstClick && !isRepeated) return;
  lastClickedId = id;
  CLICKS[id]();
}

function submitDeal(event) {
  event.preventDefault();
  byId("deal").blur();
  goTo({ deal: byId("deal").value.trim() });
}

/** Return whether a key is for the task's list or the deal's field, and not for the game. */
function isForChoice({ key, target }) {
  if (key === "Escape") return false;
  // The list keeps the focus after a choice, and would take "h" for hand3 and "d" for deck24.
  if (target.id === "task") return !/^\S$/.test(key);
  return target.id === "deal";
}

/** Carry out a key. A control that has a `data-key` is clicked by it, if it is on show. */
function pressKey(event) {
  const { key, target } = event;
  const isBrowserShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isBrowserShortcut || isForChoice(event) || byId("rules").open || !shown.game) return;
  if (target.matches("#task, #deal")) target.blur();
  // A key that is held down must not make one move after another.
  if (event.repeat && (key === "Enter" || key.length === 1)) {
    event.preventDefault();
    return;
  }

  const control = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === key.toLowerCase() && each.checkVisibility(),
  );
  if (control) control.click();
  else if (key === "Escape" && picker.held !== null) picker.hold(null);
  else if (!picker.press(key)) return;
  event.preventDefault();
}

for (const id of Object.keys(CLICKS)) byId(id).addEventListener("click", clickControl);
byId("task").addEventListener("change", () => goTo({ task: byId("task").value }));
byId("choice").addEventListener("submit", submitDeal);
addEventListener("keydown", pressKey);
addEventListener("popstate", openLocation);
picker.listen({ onMove: play, onChange: showHeldCard, onRemark: say });
setUpSurroundings();
openLocation();
