// The panels around the table: the choice of a game, the chances, the review, the agents, and a
// test's progress. views.py describes what each is given.

import { counted } from "./messages.js";
import { urlOf } from "./requests.js";

const MOST_OUTCOMES_AHEAD = 100; // a very long test does not draw a mark for every game to come

/** Return some words, with each card's name in bold and in its colour. */
function wordsElement(text) {
  const element = newElement("span", { className: "words" });
  for (const part of text.split(/(\w+[♠♥♦♣])/)) {
    const suit = part.at(-1);
    if (SUITS.includes(suit)) {
      const className = RED_SUITS.includes(suit) ? "red" : "";
      element.append(newElement("b", { className, text: part + AS_TEXT }));
    } else {
      element.append(part);
    }
  }
  return element;
}

/** Show a game's task and deal in the header. */
export function showChoice({ address, tasks }) {
  if (byId("task").length === 0) {
    byId("task").append(...Object.entries(tasks).map(([name, text]) => new Option(text, name)));
  }
  byId("task").value = address.task;
  byId("deal").value = address.deal;
  document.title = `Pyramid13: ${address.task}, deal ${address.deal}`;
}

/** Empty the list of chances, and show a note in its place. */
export function clearChances(note) {
  byId("chances").replaceChildren();
  byId("chance-kind").hidden = true;
  byId("chance-meaning").textContent = note;
}

/** List each move with its chance. A click on one calls `onChoose(move)`. */
export function showChances({ kind, meaning, moves }, onChoose) {
  const rows = moves.map((move) => {
    const row = newElement("button", { className: "chance" });
    row.style.setProperty("--chance", move.chance);
    row.append(wordsElement(move.text), newElement("b", { text: move.label }));
    row.addEventListener("click", () => onChoose(move));
    return row;
  });
  byId("chances").replaceChildren(...rows);
  byId("chance-kind").hidden = false;
  byId("chance-kind").textContent = kind;
  byId("chance-meaning").textContent = meaning;
}

/** Show a review. A click on one of its moves calls `onChoose(lesson)`. */
export function showReview({ summary, lessons = [] }, onChoose) {
  const rows = lessons.map((lesson) => {
    const badge = newElement("span", { className: "badge", text: lesson.cause });
    badge.classList.toggle("bad", lesson.cause.includes("blunder"));
    const heading = newElement("span", { className: "heading" });
    heading.append(newElement("u", { text: `Move ${lesson.move}` }), badge);

    const row = newElement("button", { className: "lesson" });
    row.append(heading, wordsElement(`Played: ${lesson.played.text}. ${lesson.text}`));
    row.addEventListener("click", () => onChoose(lesson));
    return row;
  });
  byId("summary").replaceChildren(wordsElement(summary));
  byId("lessons").replaceChildren(...rows);
}

/** Return the link to an agent's game on the same deal, or with the name "" to the person's. */
function watchLink(address, name, onWatch) {
  const link = newElement("a", { text: name ? "Watch" : "Play" });
  link.href = urlOf({ ...address, watch: name });
  if (name) link.ariaLabel = `Watch ${name}`;
  link.addEventListener("click", (event) => {
    const isForNewTab = event.ctrlKey || event.metaKey;
    if (isForNewTab) return;
    event.preventDefault();
    onWatch(name);
  });
  return link;
}

/**
 * List the agents, each with how it plays and a link that calls `onWatch(name)`.
 * Return the cell for each agent's result, by its name.
 */
export function listAgents({ address, agents, isOver }, onWatch) {
  const cells = new Map();
  const players = Object.entries(agents);
  if (address.watch) players.unshift(["", ""]); // the way back to the person's own game
  const rows = players.map(([name, description]) => {
    const result = newElement("td", { className: "result", text: description });
    const action = newElement("td");
    action.append(name === address.watch ? "On show" : watchLink(address, name, onWatch));
    if (name) cells.set(name, result);

    const row = newElement("tr");
    row.title = description;
    row.append(newElement("th", { text: name || "You" }), result, action);
    return row;
  });
  byId("agents").replaceChildren(...rows);
  byId("agents-note").textContent = isOver
    ? "A score is the sum of what is left in the pyramid, so lower is better."
    : "Their results show when the game is over.";
  return cells;
}

/** Write how an agent's game ended into its cell. */
export function showAgentResult(cell, { isWon, movesMade, score }) {
  cell.classList.toggle("won", isWon);
  cell.textContent = isWon ? `won in ${counted(movesMade, "move")}` : `lost, score ${score}`;
}

/** Show how far a recorded test has come, with a mark for each game. */
export function showProgress({ test, setting }) {
  const { game, games, outcomes } = test;
  const wins = outcomes.filter(Boolean).length;
  byId("progress").replaceChildren(
    newElement("b", { text: `Game ${game} of ${games}` }),
    newElement("span", { className: "quiet", text: setting }),
  );
  byId("tally").textContent = `${outcomes.length} of ${counted(games, "game")} played, ${wins} won.`;

  const length = Math.min(games, outcomes.length + MOST_OUTCOMES_AHEAD);
  const marks = Array.from({ length }, (_, index) => {
    const mark = newElement("li", { text: index + 1 });
    if (index < outcomes.length) {
      mark.className = outcomes[index] ? "won" : "lost";
      mark.textContent = outcomes[index] ? "✓" : "✕";
      mark.title = `Game ${index + 1}: ${mark.className}`;
    }
    mark.classList.toggle("current", index + 1 === game);
    return mark;
  });
  byId("outcomes").replaceChildren(...marks);
}
