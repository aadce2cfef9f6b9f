// The panels beside the table: the chances, the review, the agents, and a test's progress.
// views.py describes what each is given.

const MOST_OUTCOMES_AHEAD = 100; // a very long test does not draw a mark for every game to come

/** Return a count with its noun, such as "1 card" or "2 cards". */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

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

/**
 * List the agents, each with the link that `linkTo(name, text)` makes. The name "" is the person's.
 * Return the cell for each agent's result, by its name.
 */
export function listAgents(game, linkTo) {
  const cells = new Map();
  const watched = game.address.watch;
  const rows = (watched ? ["", ...game.agents] : game.agents).map((name) => {
    const result = newElement("td", { className: "result" });
    const action = newElement("td");
    action.append(name === watched ? "On show" : linkTo(name, name ? "Watch" : "Play"));
    if (name) cells.set(name, result);

    const row = newElement("tr");
    row.append(newElement("th", { text: name || "You" }), result, action);
    return row;
  });
  byId("agents").replaceChildren(...rows);
  byId("agents-note").hidden = game.isOver;
  return cells;
}

export function showAgentResult(cell, { isWon, movesMade, score }) {
  cell.classList.toggle("won", isWon);
  cell.textContent = isWon ? `won in ${movesMade} moves` : `lost, score ${score}`;
}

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
