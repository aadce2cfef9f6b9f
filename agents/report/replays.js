"use strict";
// Every piece of text goes in through textContent, so a label can never become markup.
const games = JSON.parse(document.getElementById("replay-data").textContent);
const byId = (id) => document.getElementById(id);
const RANKS = ["", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♠", "♥", "♦", "♣"];
let game = games[0];
let at = 0;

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
  const who = atTable ? [] : [strip(game.seats[0], [])];
  byId("felt").replaceChildren(...who, pyramid, ...hands, strip("Pile", pile), stock);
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

function drawCalls(frame) {
  const parts = frame.calls.flatMap((call) => {
    const prompt = element("details", "");
    prompt.append(element("summary", "", "Prompt"), element("pre", "", call.prompt));
    return [prompt, call.accepted ? "Reply" : "Reply, which is no move", element("pre", "", call.reply)];
  });
  byId("calls").replaceChildren(...parts);
}

function show(index) {
  const last = game.frames.length - 1;
  at = Math.max(0, Math.min(index, last));
  const frame = game.frames[at];
  drawTable(frame);
  byId("caption").textContent = at < last ? `Move ${at + 1} of ${last}: ${frame.move}` : frame.move;
  drawLosingMove(frame);
  drawChances(frame);
  drawCalls(frame);
  const list = byId("moves");
  [...list.children].forEach((item, i) => item.classList.toggle("current", i === at));
  const current = list.children[Math.min(at, last - 1)];
  if (current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
}

function open(index) {
  game = games[index];
  const items = game.frames.slice(0, -1).map((frame, i) => {
    const mover = game.seats.length > 1 ? `Seat ${frame.seat}: ` : "";
    const item = element("li", frame.isWrong ? "losing" : "", mover + frame.move);
    if (frame.note) item.append(element("small", "", frame.note));
    item.addEventListener("click", () => show(i));
    return item;
  });
  byId("moves").replaceChildren(...items);
  byId("to-losing").disabled = game.turn === null;
  byId("to-losing").textContent = game.turn?.name ?? "Losing move";
  show(0);
}

byId("game").append(...games.map((one, index) => new Option(one.title, index)));
byId("game").addEventListener("change", (event) => open(event.target.selectedIndex));
byId("first").addEventListener("click", () => show(0));
byId("back").addEventListener("click", () => show(at - 1));
byId("next").addEventListener("click", () => show(at + 1));
byId("last").addEventListener("click", () => show(Infinity));
byId("to-losing").addEventListener("click", () => show(game.turn.move));
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.target.closest(".scroll")) return;
  event.preventDefault(); // or the list of games would move too
  show(at + step);
});
open(0);
