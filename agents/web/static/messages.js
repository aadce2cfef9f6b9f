// The message under the table.

import { isTestFinished, shown } from "./shown.js";

const KING = 13;

/** Return a count with its noun, such as "1 card" or "2 cards". */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Replace the message. Its `title` comes first, in bold. */
export function say(text, { title = "", isWarning = false } = {}) {
  const heading = title ? [newElement("b", { text: title }), " "] : [];
  byId("message").replaceChildren(...heading, text.replace(/[♠♥♦♣]/g, `$&${AS_TEXT}`));
  byId("message").classList.toggle("warning", isWarning);
}

export function warn(error) {
  say(error.message, { isWarning: true });
}

/** Say how a finished game ended. */
export function sayOutcome(game) {
  const { isWon, movesMade, cardsLeft, score } = game;
  const player = game.address?.watch || "You";
  const title = isWon ? `${player} won, in ${counted(movesMade, "move")}.` : `${player} lost.`;
  let text = "";
  if (!isWon && cardsLeft > 0) {
    text = `The pyramid still has ${counted(cardsLeft, "card")}, for a score of ${score}.`;
  } else if (!isWon) {
    text = "The pyramid is clear, but other cards are stuck.";
  }
  if (isTestFinished(game)) text += " The test is finished. Thank you!";
  say(text, { title });
}

/** Say what the person can do next, with the card that a `Picker` holds or with none. */
export function sayChoices({ held, partners, discard, removal }) {
  if (held === null) {
    const kings = shown.game.ranks.includes(KING) ? ", a king," : ",";
    say(`Pick two cards that make 13${kings} or a hand card to discard.`);
    return;
  }
  const name = cardName(held);
  const orDiscard = discard ? ", or discard it" : "";
  if (removal) say(`Pick ${name} again to remove it${orDiscard}.`);
  else if (partners.length > 0) say(`Pair ${name} with a lit card${orDiscard}.`);
  else say(`${name} has no partner now. Pick it again to put it back${orDiscard}.`);
}
