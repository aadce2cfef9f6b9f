// Picking cards, by pointer or by keyboard. The page knows no rule: it looks a choice up among the
// legal moves that the server has listed, and leaves it to the server to say why another is wrong.

const RANK_BY_KEY = { 0: 10, t: 10, a: 1, j: 11, q: 12, k: 13 };
const SIDEWAYS_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** Return a move as the server reads it, such as "5♠ 8♥" or "discard 9♦". */
export function typedMove({ cards, isDiscard = false }) {
  const names = cards.map(cardName).join(" ");
  return isDiscard ? `discard ${names}` : names;
}

function removesOneCard(move) {
  return move.cards.length === 1 && !move.isDiscard;
}

function cardOf(element) {
  return Number(element.dataset.card);
}

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return box.left + box.width / 2;
}

/** Return the element whose centre is nearest to `x`, if there is any. */
function nearest(elements, x) {
  const distance = (element) => Math.abs(centreOf(element) - x);
  return elements.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** The card that the person has picked up, and what their next click does. */
export class Picker {
  held = null;
  #moves = [];
  #hasJustMoved = false; // whether the last click tried a move

  constructor(felt) {
    this.felt = felt;
  }

  /**
   * Begin to take clicks. `onMove(move)` is called with a move to try, `onChange()` when another
   * card is held, and `onRemark(text)` with something to tell the person.
   */
  listen({ onMove, onChange, onRemark }) {
    Object.assign(this, { onMove, onChange, onRemark });
    this.felt.addEventListener("click", (event) => this.#click(event));
    // The card that is pressed gets the click, even if it has glided on by the release.
    this.felt.addEventListener("pointerdown", (event) => {
      event.target.closest("button.card")?.setPointerCapture(event.pointerId);
    });
  }

  /** Take up a table that has just been drawn. With no `moves`, nothing can be picked. */
  offer(moves) {
    this.#moves = moves;
    this.held = null;
    for (const button of this.felt.querySelectorAll("button.card")) {
      const place = button.closest(".strip")?.querySelector(".title").textContent ?? "Pyramid";
      button.ariaLabel = `${place} ${cardName(cardOf(button))}`;
      if (button.matches(".twin")) button.tabIndex = -1;
    }
    this.#markCards();
  }

  /** The held card's discard, if it has one. */
  get discard() {
    return this.#movesOf(this.held).find((move) => move.isDiscard);
  }

  /** The move that removes the held card alone, if it has one. */
  get removal() {
    return this.#movesOf(this.held).find(removesOneCard);
  }

  /** The cards that the held card can pair with. */
  get partners() {
    const cards = this.#movesOf(this.held).flatMap((move) => move.cards);
    return cards.filter((card) => card !== this.held);
  }

  /** Hold a card, or with null put it back. */
  hold(card) {
    this.held = card;
    this.#markCards();
    this.onChange();
  }

  /** Call `redraw`. If a card had the focus, give that to it again, or to the nearest one. */
  keepingFocus(redraw) {
    const focused = this.#buttons().find((button) => button === document.activeElement);
    const x = focused && centreOf(focused);
    redraw();
    if (!focused) return;
    const same = this.#buttons().find((button) => cardOf(button) === cardOf(focused));
    (same ?? nearest(this.#buttons(), x))?.focus({ preventScroll: true });
  }

  /** Carry out an arrow key or a rank's key, and return whether it was one. */
  press(key) {
    if (this.#moves.length === 0) return false;
    if (key.startsWith("Arrow")) {
      this.#moveFocus(key);
      return true;
    }
    const rank = RANK_BY_KEY[key.toLowerCase()] ?? parseInt(key);
    if (rank) this.#pickRank(rank);
    return Boolean(rank);
  }

  #movesOf(card) {
    return this.#moves.filter((move) => move.cards.includes(card));
  }

  /** Return the cards that can be picked: the pyramid's from the left, and then the tray's. */
  #buttons() {
    const inPyramid = [...this.felt.querySelectorAll(".pyramid button")];
    const inTray = this.felt.querySelectorAll(".tray button:not(.twin)");
    return [...inPyramid.sort((a, b) => centreOf(a) - centreOf(b)), ...inTray];
  }

  #isInHand(card) {
    return this.felt.querySelector(`.hand [data-card="${card}"]`) !== null;
  }

  #markCards() {
    const partners = this.partners;
    for (const button of this.felt.querySelectorAll("button.card")) {
      button.ariaPressed = cardOf(button) === this.held;
      button.classList.toggle("partner", partners.includes(cardOf(button)));
    }
  }

  #try(move) {
    this.#hasJustMoved = true;
    this.onMove(move);
  }

  #click(event) {
    // The second click of a double click may land on a card that the first has just uncovered.
    const isRepeat = event.detail > 1 && this.#hasJustMoved;
    if (isRepeat || this.#moves.length === 0) return;
    this.#hasJustMoved = false;

    // Of the hand's cards of one rank, only the front one can be played.
    let element = event.target.closest(".card");
    while (element?.matches(".twin")) element = element.nextElementSibling;
    if (element?.matches("button")) {
      this.#pick(cardOf(element));
    } else if (element) {
      this.onRemark(`${cardName(cardOf(element))} is not in play yet. Only the bright cards are.`);
    } else if (event.target.closest(".pile .place") && this.discard) {
      this.#try(this.discard); // the pile is empty, so this cannot have been meant as a pair
    } else if (event.target.closest(".stock")) {
      this.onRemark("Your hand refills by itself. To draw a card, pair or discard one of yours.");
    } else {
      this.hold(null);
    }
  }

  /** Take up a card, put it back, or try the move that it completes. */
  #pick(card) {
    const first = this.held;
    if (first === null) {
      const moves = this.#movesOf(card);
      const canOnlyGoAlone = moves.length === 1 && removesOneCard(moves[0]);
      if (canOnlyGoAlone) this.#try(moves[0]);
      else this.hold(card);
    } else if (card === first) {
      if (this.removal) this.#try(this.removal);
      else this.hold(null);
    } else {
      if (!this.partners.includes(card)) {
        // From one hand card to another, the person may only have changed their mind.
        this.hold(this.#isInHand(first) && this.#isInHand(card) ? card : null);
      }
      this.#try({ cards: [first, card] });
    }
  }

  /** Pick the card of a rank. If there are several, let the key go from one to the next. */
  #pickRank(rank) {
    const ofRank = this.#buttons().filter((button) => rankOf(cardOf(button)) === rank);
    const partners = ofRank.filter((button) => button.matches(".partner"));
    const candidates = partners.length > 0 ? partners : ofRank;
    if (candidates.length === 0) {
      this.onRemark(`No ${RANKS[rank]} is in play.`);
    } else if (candidates.length === 1) {
      candidates[0].focus();
      this.#pick(cardOf(candidates[0]));
    } else {
      const next = (candidates.indexOf(document.activeElement) + 1) % candidates.length;
      candidates[next].focus({ focusVisible: true });
      this.onRemark(`Which ${RANKS[rank]}? Enter takes this one, and the same key shows the next.`);
    }
  }

  /** Go sideways through the cards in play, up to the pyramid, or down to the tray. */
  #moveFocus(key) {
    const buttons = this.#buttons();
    const index = buttons.indexOf(document.activeElement);
    if (index < 0) {
      buttons[0].focus();
    } else if (key in SIDEWAYS_STEPS) {
      buttons.at((index + SIDEWAYS_STEPS[key]) % buttons.length).focus();
    } else {
      const area = key === "ArrowUp" ? ".pyramid" : ".tray";
      const inArea = buttons.filter((button) => button.closest(area));
      nearest(inArea, centreOf(buttons[index]))?.focus();
    }
  }
}
