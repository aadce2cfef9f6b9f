// Step through the games that replays.py chose. A game has a frame for each position, and one more
// for its end; frames.py describes a frame's keys. The page's address names the game and the move.
//
// table.js, which draws the cards, comes before this file.
//
// Every piece of text goes in through textContent, so a label can never become markup.
"use strict";

const STEPS_BY_KEY = { ArrowLeft: -1, ArrowRight: 1 };

// Prompts and replies are lists of indices into `lines`.
const { agents, lines } = JSON.parse(byId("replay-data").textContent);

// What is on show.
const current = { agent: null, game: null, frameIndex: 0 };

// What is said of a move.

/** Return all that a frame says of its move's quality, or "". */
function gradeOf(frame) {
  return [frame.grade, frame.note].filter(Boolean).join("; ");
}

function drawCaption(frame) {
  const moveCount = current.game.frames.length - 1;
  const isEnd = current.frameIndex === moveCount;
  const prefix = isEnd ? "" : `Move ${current.frameIndex + 1} of ${moveCount}: `;
  byId("caption").textContent = prefix + frame.move;
  byId("grade").textContent = gradeOf(frame);
  byId("grade").className = frame.isWrong ? "losing" : "";
}

/** At the losing move, list the moves that would have kept the win. */
function drawBetterMoves(frame) {
  byId("better").hidden = !frame.better;
  if (!frame.better) return;
  const list = newElement("ul");
  list.append(...frame.better.map((move) => newElement("li", { text: move })));
  byId("better").replaceChildren(frame.why, list);
}

function drawChances(frame) {
  const table = byId("chances");
  table.replaceChildren();
  if (!frame.chances) return;
  table.append(newElement("caption", { text: "Each legal move's exact chance to win" }));
  for (const [chance, move, wasPlayed] of frame.chances) {
    const row = newElement("tr", { className: wasPlayed ? "played" : "" });
    row.append(
      newElement("td", { text: chance }),
      newElement("td", { className: "words", text: wasPlayed ? `${move} (played)` : move }),
    );
    table.append(row);
  }
}

/** Return a prompt or a reply, given the indices of its lines. */
function textElement(lineIndices) {
  const text = lineIndices.map((index) => lines[index]).join("\n");
  return newElement("pre", { text });
}

/** Show a language model's replies and prompts. */
function drawCalls(frame) {
  byId("calls").replaceChildren();
  for (const call of frame.calls) {
    const isEmpty = call.reply.every((index) => lines[index].trim() === "");
    if (isEmpty) {
      byId("calls").append(newElement("p", { text: "The reply was empty, which is no move." }));
      continue;
    }
    const heading = call.accepted ? "Reply" : "Reply, which is no move";
    byId("calls").append(newElement("b", { text: heading }), textElement(call.reply));
  }

  // The fold around the prompts is never made anew, so it stays as the reader left it.
  const prompts = frame.calls.map((call) => textElement(call.prompt));
  byId("prompts").replaceChildren(...prompts);
  byId("prompt").hidden = prompts.length === 0;
  for (const prompt of prompts) {
    prompt.scrollTop = prompt.scrollHeight;
  }
}

// The lists of moves and of games.

function listMoves(game) {
  const framesWithMoves = game.frames.slice(0, -1);
  const items = framesWithMoves.map((frame, index) => {
    const mover = game.seats.length > 1 ? `Seat ${frame.seat}: ` : "";
    const className = frame.isWrong ? "losing" : "";
    const item = newElement("li", { className, text: mover + frame.move });
    const grade = gradeOf(frame);
    if (grade) item.append(newElement("small", { text: grade }));
    item.addEventListener("click", () => stepTo(index));
    return item;
  });
  byId("moves").replaceChildren(...items);
}

/** Mark the current move in the list, and scroll it to the middle. */
function markCurrentMove() {
  const list = byId("moves");
  const items = [...list.children];
  items.forEach((item, index) => item.classList.toggle("current", index === current.frameIndex));
  const nearestItem = items[Math.min(current.frameIndex, items.length - 1)];
  if (nearestItem) list.scrollTop = nearestItem.offsetTop - list.clientHeight / 2;
}

/** Fill the picker with an agent's games, grouped by its seeds or seats. */
function listGames(agent) {
  const optionsByGroup = new Map();
  agent.games.forEach((game, index) => {
    if (!optionsByGroup.has(game.group)) optionsByGroup.set(game.group, []);
    optionsByGroup.get(game.group).push(new Option(game.title, index));
  });

  const picker = byId("game");
  picker.replaceChildren();
  for (const [label, options] of optionsByGroup) {
    if (label) {
      const group = newElement("optgroup");
      group.label = label;
      group.append(...options);
      picker.append(group);
    } else {
      picker.append(...options);
    }
  }
}

// Showing a frame or a game.

/** Show a frame of the current game. An index beyond either end shows that end. */
function showFrame(index) {
  const { agent, game } = current;
  current.frameIndex = Math.max(0, Math.min(index, game.frames.length - 1));
  const frame = game.frames[current.frameIndex];
  drawTable(byId("felt"), frame, { seatNames: game.seats });
  drawCaption(frame);
  drawBetterMoves(frame);
  drawChances(frame);
  drawCalls(frame);
  markCurrentMove();

  const place = { agent: agent.label, run: game.run, game: game.game, move: current.frameIndex + 1 };
  byId("address").href = `#${new URLSearchParams(place)}`;
  byId("link").hidden = true;
  byId("no-replay").hidden = true;
}

function showGame(agent, game, frameIndex = 0) {
  if (agent !== current.agent) listGames(agent);
  current.agent = agent;
  current.game = game;
  byId("agent").value = agents.indexOf(agent);
  byId("game").value = agent.games.indexOf(game);

  let player = agent.label;
  if (game.group) player += `, ${game.group}`;
  if (game.source) player += ` (${game.source})`;
  byId("playing").textContent = `${player}: ${game.title}${game.deal}.`;
  byId("explanation").textContent = game.explanation;

  listMoves(game);
  // `game.turn` is the move that decided the game, or null.
  byId("to-losing").disabled = game.turn === null;
  byId("to-losing").textContent = game.turn?.name ?? "Losing move";
  showFrame(frameIndex);
}

// The browser's history. Each game that is picked is an entry in it, and its moves share that entry.
// An entry whose address names no game, such as "#results", keeps its game's address as its state.

/** Let the present entry remember the game on show. */
function rememberGame() {
  history.replaceState(byId("address").hash, "");
}

function pickGame(agent, game) {
  rememberGame();
  showGame(agent, game);
  history.pushState(null, "", byId("address").hash);
}

function stepTo(frameIndex) {
  showFrame(frameIndex);
  history.replaceState(null, "", byId("address").hash);
}

/** Show the move that an address names, and return whether the page has its game. */
function showAddress(hash) {
  const address = new URLSearchParams(hash.slice(1));
  const runNumber = Number(address.get("run"));
  const gameNumber = Number(address.get("game"));
  const moveNumber = parseInt(address.get("move")) || 1;
  const agent = agents.find((candidate) => candidate.label === address.get("agent"));
  const game = agent?.games.find(({ run, game }) => run === runNumber && game === gameNumber);
  if (game) showGame(agent, game, moveNumber - 1);
  return Boolean(game);
}

/** Show the game of the present entry. A new one that names no game keeps the game on show. */
function openAddress() {
  const namesAReplay = new URLSearchParams(location.hash.slice(1)).has("agent");
  const wasFound = showAddress(namesAReplay ? location.hash : (history.state ?? ""));
  byId("no-replay").hidden = wasFound || !namesAReplay;
  rememberGame();
  if (namesAReplay) {
    byId("replays").focus({ preventScroll: true });
    byId("replays").scrollIntoView();
  }
}

// The controls.

/** Show the address of the move on show, selected so that it can be copied. */
function offerLink(event) {
  event.preventDefault();
  stepTo(current.frameIndex);
  byId("link").hidden = false;
  const field = byId("link").control;
  field.value = location.href;
  field.focus();
  field.select();
}

function isOnScreen(element) {
  const box = element.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
}

function stepByArrowKey(event) {
  const step = STEPS_BY_KEY[event.key];
  const isBrowserShortcut = event.altKey || event.metaKey;
  const movesACursor = event.target.matches("input");
  if (!step || isBrowserShortcut || movesACursor) return;
  if (!isOnScreen(byId("replays"))) return; // The focus stays when the reader scrolls away.
  event.preventDefault(); // Otherwise the picker of games would move too.
  stepTo(current.frameIndex + step);
}

byId("agent").append(...agents.map((agent, index) => new Option(agent.name, index)));
byId("agent").addEventListener("change", (event) => {
  const agent = agents[event.target.value];
  pickGame(agent, agent.games[0]);
});
byId("game").addEventListener("change", (event) => {
  pickGame(current.agent, current.agent.games[event.target.value]);
});
byId("first").addEventListener("click", () => stepTo(0));
byId("back").addEventListener("click", () => stepTo(current.frameIndex - 1));
byId("next").addEventListener("click", () => stepTo(current.frameIndex + 1));
byId("last").addEventListener("click", () => stepTo(Infinity));
byId("to-losing").addEventListener("click", () => stepTo(current.game.turn.move));
byId("address").addEventListener("click", offerLink);
byId("replays").addEventListener("keydown", stepByArrowKey);
addEventListener("popstate", openAddress);
showGame(agents[0], agents[0].games[0]);
openAddress();
