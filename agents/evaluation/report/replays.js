"use strict";
// Every piece of text goes in through textContent, so a label can never become markup.
const { agents, lines } = JSON.parse(document.getElementById("replay-data").textContent);
const byId = (id) => document.getElementById(id);
const RANKS = ["", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♠", "♥", "♦", "♣"];
let agent, game, at;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function cardElement(card, frame, free) {
  const node = element("span", "card", RANKS[card >> 2] + SUITS[card & 3] + "\uFE0E");
  node.classList.toggle("red", (card & 3) === 1 || (card & 3) === 2);
  node.classList.toggle("free", free);
  node.classList.toggle("moving", frame.cards.includes(card));
  return node;
}

function strip(title, cards) {
  const row = element("div", "strip");
  row.append(element("span", "title", title), ...cards);
  return row;
}

function drawTable(frame) {
  const pyramid = element("div", "pyramid");
  for (let row = 0, slot = 0; row < 7; row++) {
    for (let lane = 0; lane <= row; lane++, slot++) {
      if (!frame.slots[slot]) continue;
      const card = cardElement(frame.slots[slot], frame, frame.free.includes(slot));
      card.style.left = `${(3 - row / 2 + lane) * (100 / 7)}%`;
      card.style.top = `${row * 13}%`;
      pyramid.append(card);
    }
  }
  const pile = frame.pile.map((card, i) => cardElement(card, frame, i === frame.pile.length - 1));
  const atTable = frame.hands.length > 1;
  const hands = frame.hands.map((hand, seat) => {
    const cards = hand.map((card) => cardElement(card, frame, seat === frame.seat));
    const row = strip(atTable ? `Seat ${seat}: ${game.seats[seat]}` : "Hand", cards);
    row.classList.toggle("seat", atTable);
    return row;
  });
  const stock = strip(
    frame.stockSize === null ? "" : `Stock ${frame.stockSize}`,
    frame.stock.map((card) => cardElement(card, frame, false)),
  );
  byId("felt").replaceChildren(pyramid, ...hands, strip("Pile", pile), stock);
}

function drawLosingMove(frame) {
  byId("better").hidden = !frame.better;
  if (!frame.better) return;
  const list = element("ul", "");
  list.append(...frame.better.map((move) => element("li", "", move)));
  byId("better").replaceChildren(frame.why, list);
}

function drawChances(frame) {
  const rows = (frame.chances ?? []).map(([chance, move, isPlayed]) => {
    const row = element("tr", isPlayed ? "played" : "");
    row.append(element("td", "", chance), element("td", "words", move + (isPlayed ? " (played)" : "")));
    return row;
  });
  const title = rows.length ? [element("caption", "", "Each legal move's exact chance to win")] : [];
  byId("chances").replaceChildren(...title, ...rows);
}

function gradeOf(frame) {
  return [frame.grade, frame.note].filter(Boolean).join("; ");
}

// The prompt's fold is never made anew, so it stays as the reader left it.
function drawCalls(frame) {
  const text = (numbers) => element("pre", "", numbers.map((number) => lines[number]).join("\n"));
  const replies = frame.calls.flatMap((call) => [
    element("b", "", call.accepted ? "Reply" : "Reply, which is no move"),
    text(call.reply),
  ]);
  byId("calls").replaceChildren(...replies);
  byId("prompts").replaceChildren(...frame.calls.map((call) => text(call.prompt)));
  byId("prompt").hidden = !frame.calls.length;
  for (const prompt of byId("prompts").children) prompt.scrollTop = prompt.scrollHeight;
}

function show(index) {
  const last = game.frames.length - 1;
  at = Math.max(0, Math.min(index, last));
  const frame = game.frames[at];
  drawTable(frame);
  byId("caption").textContent = at < last ? `Move ${at + 1} of ${last}: ${frame.move}` : frame.move;
  byId("grade").textContent = gradeOf(frame);
  byId("grade").className = frame.isWrong ? "losing" : "";
  drawLosingMove(frame);
  drawChances(frame);
  drawCalls(frame);
  const list = byId("moves");
  [...list.children].forEach((item, i) => item.classList.toggle("current", i === at));
  const current = list.children[Math.min(at, last - 1)];
  if (current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
  const place = { agent: agent.label, run: game.run, game: game.game, move: at + 1 };
  byId("address").href = `#${new URLSearchParams(place)}`;
}

function listGames() {
  const groups = new Map();
  agent.games.forEach((one, index) => {
    groups.set(one.group, [...(groups.get(one.group) ?? []), new Option(one.title, index)]);
  });
  const parts = [...groups].flatMap(([label, options]) => {
    const group = Object.assign(element("optgroup", ""), { label });
    group.append(...options);
    return label ? [group] : options;
  });
  byId("game").replaceChildren(...parts);
}

function open(newAgent, newGame, move = 0) {
  const isAnother = newAgent !== agent;
  [agent, game] = [newAgent, newGame];
  if (isAnother) listGames();
  byId("agent").value = agents.indexOf(agent);
  byId("game").value = agent.games.indexOf(game);
  const who = [agent.label, game.group].filter(Boolean).join(", ");
  byId("playing").textContent = `${who}${game.source && ` (${game.source})`}: ${game.title}${game.deal}`;
  const items = game.frames.slice(0, -1).map((frame, i) => {
    const mover = game.seats.length > 1 ? `Seat ${frame.seat}: ` : "";
    const item = element("li", frame.isWrong ? "losing" : "", mover + frame.move);
    if (gradeOf(frame)) item.append(element("small", "", gradeOf(frame)));
    item.addEventListener("click", () => step(i));
    return item;
  });
  byId("moves").replaceChildren(...items);
  byId("to-losing").disabled = game.turn === null;
  byId("to-losing").textContent = game.turn?.name ?? "Losing move";
  show(move);
}

// Each game that is picked is an entry in the browser's history. Its moves share that entry.
function pick(newAgent, newGame) {
  open(newAgent, newGame);
  history.pushState(null, "", byId("address").hash);
}

function step(index) {
  show(index);
  history.replaceState(null, "", byId("address").hash);
}

function openAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const named = agents.find((one) => one.label === asked.get("agent"));
  const isAsked = (one) => one.run === +asked.get("run") && one.game === +asked.get("game");
  const found = named?.games.find(isAsked);
  byId("no-replay").hidden = Boolean(found) || !asked.has("agent");
  if (found) open(named, found, (parseInt(asked.get("move")) || 1) - 1);
  else if (!game || !location.hash) open(agents[0], agents[0].games[0]);
  if (asked.has("agent")) byId("replays").scrollIntoView();
}

byId("agent").append(...agents.map((one, index) => new Option(one.name, index)));
byId("agent").addEventListener("change", ({ target }) => pick(agents[target.value], agents[target.value].games[0]));
byId("game").addEventListener("change", ({ target }) => pick(agent, agent.games[target.value]));
byId("first").addEventListener("click", () => step(0));
byId("back").addEventListener("click", () => step(at - 1));
byId("next").addEventListener("click", () => step(at + 1));
byId("last").addEventListener("click", () => step(Infinity));
byId("to-losing").addEventListener("click", () => step(game.turn.move));
document.addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || event.altKey || event.metaKey || event.target.closest(".scroll")) return;
  event.preventDefault(); // or the list of games would move too
  step(at + by);
});
addEventListener("hashchange", openAddress);
openAddress();
