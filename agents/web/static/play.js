// The game in the browser. The server holds the game: this page draws what it is sent, and sends
// back what the person chooses. table.js, which the report shares, is loaded before it.

import { withMotion } from "./motion.js";
import * as panels from "./panels.js";
import { Picker, typedMove } from "./picking.js";
import { QuestionQueue, fetchGame, sendCommand } from "./requests.js";
import { setUpSurroundings } from "./surroundings.js";

const RANDOM_DEALS = 1_000_000;
const MS_BETWEEN_AGENT_MOVES = 800;
const WRONG_CHOICE = 400; // the status of a refusal that leaves the page up to date

// What is on show.
const shown = {
  game: null, // as views.py describes it
  lesson: null, // the move of the review that the table shows in place of the game's end
  comingMove: null, // the watched agent's, once it has chosen
  isPlayingOn: false, // whether the watched agent moves by itself
  isWaiting: false, // whether a change is on its way. No other is sent meanwhile
};

const felt = byId("felt");
const isShown = (game) => game === shown.game;
const coachQueue = new QuestionQueue(isShown);
const agentQueue = new QuestionQueue(isShown);
const picker = new Picker(felt, { onMove: play, onChange: showHeldCard, onRemark: say });

function currentMode() {
  if (shown.game.test) return "test";
  if (shown.lesson) return "lesson";
  return shown.game.address.watch ? "watch" : "play";
}

function isTestFinished({ test }) {
  return test !== undefined && test.outcomes.length === test.games;
}

// The message under the table.

function say(text, { title = "", isWarning = false } = {}) {
  const heading = title ? [newElement("b", { text: title }), " "] : [];
  byId("message").replaceChildren(...heading, text.replace(/[♠♥♦♣]/g, `$&${AS_TEXT}`));
  byId("message").classList.toggle("warning", isWarning);
}

function warn(error) {
  say(error.message, { isWarning: true });
}

function sayOutcome(game) {
  const { isWon, movesMade, cardsLeft, score } = game;
  const player = game.address?.watch || "You";
  const title = isWon ? `${player} won, in ${movesMade} moves.` : `${player} lost.`;
  let text = "";
  if (!isWon && cardsLeft > 0) {
    text = `The pyramid still has ${panels.counted(cardsLeft, "card")}, for a score of ${score}.`;
  } else if (!isWon) {
    text = "The pyramid is clear, but other cards are stuck.";
  }
  if (isTestFinished(game)) text += " The test is finished. Thank you!";
  say(text, { title });
}

/** Say what can be done with the card that is held, if any. */
function showHeldCard() {
  showButtons();
  if (picker.held === null) {
    const kings = shown.game.hasKings ? ", or a king" : "";
    say(`Pick two cards that add up to 13${kings}. Or pick a hand card to discard.`);
    return;
  }
  const name = cardName(picker.held);
  const orDiscard = picker.discard ? ", or discard it" : "";
  if (picker.removal) say(`Pick ${name} again to remove it${orDiscard}.`);
  else if (picker.partners.length > 0) say(`Pair ${name} with a lit card${orDiscard}.`);
  else say(`${name} has no partner now. Pick it again to put it back${orDiscard}.`);
}

// Drawing.

function showButtons() {
  const { game } = shown;
  byId("remove").hidden = !picker.removal;
  byId("discard").disabled = !picker.discard;
  for (const id of ["discard", "hint", "step", "auto", "coach"]) byId(id).hidden = game.isOver;
  for (const id of ["undo", "restart"]) byId(id).disabled = game.movesMade === 0;
  byId("to-review").hidden = !game.isOver;
  byId("next-deal").hidden = !game.isOver || isTestFinished(game);
  byId("auto").textContent = shown.isPlayingOn ? "Pause" : "Play on";
}

/** Light up a move's cards with a class, and no others. */
function markMove(move, className = "moving") {
  for (const card of felt.querySelectorAll(".card")) {
    card.classList.toggle(className, move.cards.includes(Number(card.dataset.card)));
  }
}

/** Draw the game, or the lesson that is on show. */
function drawPosition() {
  const { game, lesson } = shown;
  const mode = currentMode();
  const canPick = !game.isOver && mode !== "watch";
  document.body.dataset.mode = mode;
  drawTable(felt, (lesson ?? game).table, { freeTag: canPick ? "button" : "span" });
  picker.offer(canPick ? game.moves : []);

  const showsTheEnd = game.isOver && lesson === null;
  const moveNumber = lesson?.move ?? game.movesMade + 1;
  byId("victory").hidden = !(showsTheEnd && game.isWon);
  byId("standing").textContent = showsTheEnd ? "Game over" : `Move ${moveNumber}`;
  showButtons();
  if (lesson) {
    markMove(lesson.played, "mistake");
    markMove(lesson.better);
    say(`Played (dashed): ${lesson.played.text}. Instead (gold): ${lesson.better.text}.`);
  } else if (game.isOver) {
    sayOutcome(game);
  } else if (canPick) {
    showHeldCard();
  }
}

/** Show a game that the server has sent. After a move, `removed` lists the cards that it took. */
function showGame(game, removed = null) {
  Object.assign(shown, { game, lesson: null, comingMove: null });
  if (game.isOver || removed === null) shown.isPlayingOn = false;
  const redraw = () => picker.keepingFocus(drawPosition);
  if (removed) withMotion(felt, redraw, removed);
  else redraw();
  byId("goal").textContent = game.goal;
  byId("deck").textContent = game.deck;
  document.body.dataset.movesMade = game.movesMade;

  if (game.test) {
    panels.showProgress(game);
    return;
  }
  showChoice(game);
  if (game.address.watch && !game.isOver) askWatchedAgent(game);
  askForChances();
  askForReview(game);
  showAgents(game);
}

function showLesson(lesson) {
  shown.lesson = lesson;
  drawPosition();
  scrollTo({ top: 0 });
}

// The task and the deal, which the page's address names.

function urlOf({ task, deal, watch }) {
  return `?${new URLSearchParams(watch ? { task, deal, watch } : { task, deal })}`;
}

function showChoice({ address, tasks }) {
  if (byId("task").length === 0) {
    byId("task").append(...Object.entries(tasks).map(([name, text]) => new Option(text, name)));
  }
  byId("task").value = address.task;
  byId("deal").value = address.deal;
  document.title = `Pyramid13: ${address.task}, deal ${address.deal}`;
}

/** Show the game of the page's own address. If there is none, say why, and show the first game. */
async function openLocation() {
  let refusal = null;
  try {
    const game = await fetchGame(location.search).catch((error) => {
      refusal = error;
      return fetchGame({});
    });
    history.replaceState(null, "", game.address ? urlOf(game.address) : "/");
    showGame(game);
  } catch (error) {
    refusal = error;
  }
  if (refusal) warn(refusal);
}

/** Go to the game whose address differs from this one's by `changes`. */
async function goTo(changes) {
  try {
    const game = await fetchGame({ ...shown.game.address, watch: "", ...changes });
    history.pushState(null, "", urlOf(game.address));
    showGame(game);
    scrollTo({ top: 0 });
  } catch (error) {
    showChoice(shown.game);
    warn(error);
  }
}

function dealAtRandom() {
  goTo({ deal: Math.floor(Math.random() * RANDOM_DEALS) });
}

// Changing the game.

async function command(name, body = {}, removed = null) {
  if (shown.isWaiting) return;
  const { game } = shown;
  shown.isWaiting = true;
  try {
    const changedGame = await sendCommand(name, game, body);
    if (isShown(game)) showGame(changedGame, removed);
  } catch (error) {
    if (error.status !== WRONG_CHOICE) await openLocation();
    warn(error);
  } finally {
    shown.isWaiting = false;
  }
}

function play(move) {
  command("move", { move: typedMove(move) }, move.isDiscard ? [] : move.cards);
}

// The coach and the agents. Their answers may be slow, and the game goes on meanwhile.

function askForHint() {
  picker.hold(null);
  say("Thinking…");
  coachQueue.ask("hint", shown.game, {
    onAnswer(hint) {
      markMove(hint.move);
      say(hint.text);
    },
    onError: warn,
  });
}

function askForChances() {
  const isWanted = () => byId("show-chances").checked && !shown.game.isOver;
  panels.clearChances(isWanted() ? "Working them out…" : "");
  if (!isWanted()) return;

  function showMove(move) {
    if (currentMode() !== "play") return;
    picker.hold(null);
    markMove(move);
    say(`${move.text}: ${move.label}`, { title: "Lit:" });
  }
  coachQueue.ask("chances", shown.game, {
    onAnswer: (chances) => isWanted() && panels.showChances(chances, showMove),
    onError: (error) => panels.clearChances(error.message),
  });
}

function askForReview(game) {
  byId("review").hidden = !game.isOver;
  if (!game.isOver) return;
  panels.showReview({ summary: "Going over the game…" });
  coachQueue.ask("review", game, {
    onAnswer: (review) => panels.showReview(review, showLesson),
    onError: (error) => panels.showReview({ summary: error.message }),
  });
}

function showAgents(game) {
  function linkTo(watch, text) {
    const link = newElement("a", { text });
    link.href = urlOf({ ...game.address, watch });
    link.ariaLabel = `${text} ${watch}`;
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey) return; // for a new tab
      event.preventDefault();
      goTo({ watch });
    });
    return link;
  }

  const cells = panels.listAgents(game, linkTo);
  if (!game.isOver) return;
  for (const [agent, cell] of cells) {
    cell.textContent = "…";
    agentQueue.ask("agent-result", game, {
      query: { agent },
      onAnswer: (result) => panels.showAgentResult(cell, result),
      onError: (error) => (cell.textContent = error.message),
    });
  }
}

function askWatchedAgent(game) {
  const name = game.address.watch;
  say("is thinking…", { title: name });
  agentQueue.ask("agent-move", game, {
    onAnswer(move) {
      shown.comingMove = move;
      markMove(move);
      say(`will ${move.text}.`, { title: name });
      setTimeout(() => isShown(game) && shown.isPlayingOn && stepAgent(), MS_BETWEEN_AGENT_MOVES);
    },
    onError: warn,
  });
}

function stepAgent() {
  if (shown.comingMove) play(shown.comingMove);
}

function playOnOrPause() {
  shown.isPlayingOn = !shown.isPlayingOn;
  showButtons();
  if (shown.isPlayingOn) stepAgent();
}

// The controls.

/** Carry out a key. A control that has a `data-key` is clicked by it, if it is on show. */
function pressKey(event) {
  const isBrowserShortcut = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = event.target.matches("#deal, #task");
  if (isBrowserShortcut || isTyping || byId("rules").open || !shown.game) return;
  // A key that is held down must not make one move after another.
  if (event.repeat && (event.key === "Enter" || event.key.length === 1)) {
    event.preventDefault();
    return;
  }

  const control = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === event.key.toLowerCase() && each.checkVisibility(),
  );
  if (control) control.click();
  else if (event.key === "Escape" && picker.held !== null) picker.hold(null);
  else if (!picker.press(event.key)) return;
  event.preventDefault();
}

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
const REPEATABLE = ["step", "auto", "undo", "show-chances"];

let lastClickedId = null;
for (const [id, action] of Object.entries(CLICKS)) {
  byId(id).addEventListener("click", (event) => {
    // The second click of a double click may land on a button that has taken the first one's place.
    const isMeant = event.detail <= 1 || (id === lastClickedId && REPEATABLE.includes(id));
    if (!isMeant) return;
    lastClickedId = id;
    action();
  });
}
byId("task").addEventListener("change", () => goTo({ task: byId("task").value }));
byId("choice").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("deal").blur();
  goTo({ deal: byId("deal").value.trim() });
});
addEventListener("keydown", pressKey);
addEventListener("popstate", openLocation);
setUpSurroundings();
openLocation();
