// Draw a position on the felt. The report's replays and `p13 play --web` share this and table.css.
// frames.py describes a frame's keys.
//
// Every piece of text goes in through textContent, so a label can never become markup.
"use strict";

// A card is rank * 4 + suit.
const RANKS = ["", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♠", "♥", "♦", "♣"];
const RED_SUITS = ["♥", "♦"];
const COURT_FIGURES = { J: "♞", Q: "♛", K: "♚" };
const AS_TEXT = "\uFE0E"; // keeps a phone from drawing a suit as an emoji

function byId(id) {
  return document.getElementById(id);
}

function newElement(tag, { className = "", text = "" } = {}) {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  return element;
}

function rankOf(card) {
  return Math.floor(card / SUITS.length);
}

/** Return a card's name, such as "10♥". */
function cardName(card) {
  return RANKS[rankOf(card)] + SUITS[card % SUITS.length];
}

/** Return a card's face, as an element of this tag. */
function cardElement(card, tag = "span") {
  const rank = RANKS[rankOf(card)];
  const suit = SUITS[card % SUITS.length];
  const index = newElement("span", { className: "index" });
  index.append(newElement("b", { text: rank }), newElement("i", { text: suit + AS_TEXT }));

  const element = newElement(tag, { className: "card" });
  element.append(index);
  element.classList.toggle("red", RED_SUITS.includes(suit));
  element.classList.toggle("court", rank in COURT_FIGURES);
  element.dataset.card = card;
  element.dataset.figure = (COURT_FIGURES[rank] ?? suit) + AS_TEXT;
  element.dataset.value = rankOf(card);
  return element;
}

/** Return a row of cards with a title. With no cards, it shows their empty place. */
function stripElement(kind, title, cards) {
  const row = newElement("div", { className: "cards" });
  row.append(...cards);
  if (cards.length === 0) row.append(newElement("span", { className: "place" }));
  const strip = newElement("div", { className: `strip ${kind}` });
  strip.append(newElement("span", { className: "title", text: title }), row);
  return strip;
}

function pyramidElement(frame, drawCard) {
  const pyramid = newElement("div", { className: "pyramid" });
  let slot = 0;
  for (let row = 0; row < frame.rows; row++) {
    for (let column = 0; column <= row; column++) {
      if (frame.slots[slot]) {
        const card = drawCard(frame.slots[slot], frame.free.includes(slot));
        card.style.setProperty("--row", row);
        card.style.setProperty("--column", column);
        pyramid.append(card);
      }
      slot++;
    }
  }
  return pyramid;
}

/** Return the stock as the back of a card, with its size if the player is told that. */
function stockElement(frame) {
  const className = frame.stockSize === 0 ? "place" : "place card-back";
  const back = newElement("span", { className });
  back.append(newElement("b", { text: frame.stockSize ?? "?" }));
  return stripElement("stock", "Stock", [back]);
}

function pileElement(frame, drawCard) {
  const top = frame.pile.slice(-1).map((card) => drawCard(card, true));
  return stripElement("pile", "Pile", top);
}

/** Return a hand. Cards of one rank overlap, and the lowest suit, which goes first, is in front. */
function handElement(frame, seat, seatNames, drawCard) {
  const hand = frame.hands[seat].toSorted((a, b) => rankOf(a) - rankOf(b) || b - a);
  const cards = hand.map((card, index) => {
    const element = drawCard(card, seat === frame.seat);
    element.classList.toggle("twin", rankOf(card) === rankOf(hand[index + 1]));
    return element;
  });
  const hasSeveralSeats = frame.hands.length > 1;
  const title = hasSeveralSeats ? `Seat ${seat}: ${seatNames[seat]}` : "Hand";
  return stripElement(hasSeveralSeats ? "hand seat" : "hand", title, cards);
}

/**
 * Draw a frame into the element `felt`.
 *
 * `seatNames` names the players at a table. `freeTag` is the tag of the cards that are in play.
 */
function drawTable(felt, frame, { seatNames = [], freeTag = "span" } = {}) {
  function drawCard(card, isFree = false) {
    const element = cardElement(card, isFree ? freeTag : "span");
    element.classList.toggle("free", isFree);
    element.classList.toggle("moving", frame.cards.includes(card));
    return element;
  }

  const hands = frame.hands.map((_, seat) => handElement(frame, seat, seatNames, drawCard));
  const tray = newElement("div", { className: "tray" });
  tray.append(stockElement(frame), pileElement(frame, drawCard), ...hands);

  // The cards that can be seen but not played, with the one that comes next first.
  const buried = frame.pile.slice(0, -1).toReversed();
  const waiting = [];
  if (frame.stock.length > 0) {
    const cards = frame.stock.map((card) => drawCard(card));
    waiting.push(stripElement("waiting draws", "Next draws", cards));
  }
  if (buried.length > 0) {
    const cards = buried.map((card) => drawCard(card));
    waiting.push(stripElement("waiting", "Buried in the pile", cards));
  }
  felt.classList.add("felt");
  felt.style.setProperty("--rows", frame.rows);
  felt.replaceChildren(pyramidElement(frame, drawCard), tray, ...waiting);
}
