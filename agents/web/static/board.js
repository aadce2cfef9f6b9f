// The table with its buttons. table.js draws the cards, and this marks them.

import { counted, say, sayChoices, sayOutcome } from "./messages.js";
import { withMotion } from "./motion.js";
import { Picker } from "./picking.js";
import { currentMode, isTestFinished, shown } from "./shown.js";

const felt = byId("felt");
export const picker = new Picker(felt);

/** Draw the game anew. After a move, `removed` lists the cards that it took, which then glide. */
export function drawGame(removed) {
  const redraw = () => picker.keepingFocus(drawPosition);
  if (removed) withMotion(felt, redraw, removed);
  else redraw();
}

/** Show a move of the review on the table, or with null the game's end again. */
export function showLesson(lesson) {
  shown.lesson = lesson;
  drawPosition();
  scrollTo({ top: 0 });
}

/** Show what can be done with the card that is held, if any. */
export function showHeldCard() {
  showButtons();
  showChanceTags();
  sayChoices(picker);
}

/** Show, hide and disable the buttons as the game stands. */
export function showButtons() {
  const { game } = shown;
  byId("remove").hidden = !picker.removal;
  byId("discard").disabled = !picker.discard;
  for (const id of ["discard", "hint", "step", "auto"]) byId(id).hidden = game.isOver;
  for (const id of ["undo", "restart"]) byId(id).disabled = game.movesMade === 0;
  byId("to-review").hidden = !game.isOver;
  byId("next-deal").hidden = !game.isOver || isTestFinished(game);
  byId("auto").textContent = shown.isPlayingOn ? "Pause" : "Play on";
}

/** Write the chance of each of the held card's moves on the card or the button that makes it. */
export function showChanceTags() {
  for (const tag of document.querySelectorAll(".chance-tag")) tag.remove();
  const moves = shown.chances.filter((move) => move.cards.includes(picker.held));
  for (const { cards, isDiscard, label } of moves) {
    const partner = cards.find((card) => card !== picker.held);
    const button = byId(isDiscard ? "discard" : "remove");
    const target = partner ? felt.querySelector(`[data-card="${partner}"]`) : button;
    target.append(newElement("span", { className: "chance-tag", text: label }));
  }
}

/** Light up a move's cards with a class, and no others. */
export function markMove(move, className = "moving") {
  for (const card of felt.querySelectorAll(".card")) {
    card.classList.toggle(className, move.cards.includes(Number(card.dataset.card)));
  }
}

/** Draw the game, or the lesson that is on show. */
function drawPosition() {
  const { game, lesson } = shown;
  const { table } = lesson ?? game;
  const mode = currentMode();
  const canPick = !game.isOver && mode !== "watch";
  document.body.dataset.mode = mode;
  drawTable(felt, table, { freeTag: canPick ? "button" : "span" });
  picker.offer(canPick ? game.moves : []);
  showButtons();

  const showsTheEnd = game.isOver && lesson === null;
  const moveNumber = lesson?.move ?? game.movesMade + 1;
  const cardsLeft = table.slots.filter(Boolean).length;
  byId("standing").textContent = showsTheEnd ? "Game over" : `Move ${moveNumber}`;
  byId("cards-left").textContent = cardsLeft > 0 ? `${counted(cardsLeft, "card")} left` : "";
  byId("victory").hidden = !(showsTheEnd && game.isWon);

  if (lesson) {
    markMove(lesson.played, "mistake");
    markMove(lesson.better);
    say(`Played (dashed): ${lesson.played.text}. Instead (gold): ${lesson.better.text}.`);
  } else if (game.isOver) {
    sayOutcome(game);
  } else if (canPick) {
    sayChoices(picker);
  }
}
