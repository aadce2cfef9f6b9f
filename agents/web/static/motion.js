// Cards glide to their new places. The table is already drawn by then, so no click has to wait.

const GLIDE = { duration: 220, easing: "ease-out" };
const VANISH = { duration: 320, easing: "ease-in" };
const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Return the element and the box of each card on the felt, by card. */
function placesOn(felt) {
  const places = new Map();
  for (const element of felt.querySelectorAll(".card")) {
    places.set(Number(element.dataset.card), { element, box: element.getBoundingClientRect() });
  }
  return places;
}

function glide(element, from, to) {
  const shift = `${from.left - to.left}px ${from.top - to.top}px`;
  const hasMoved = from.left !== to.left || from.top !== to.top;
  if (hasMoved) element.animate({ translate: [shift, "0 0"] }, GLIDE);
}

/** Let a removed card rise and fade from its `box`, over the table. */
function vanish(card, box, table, tableBox) {
  const ghost = cardElement(card);
  ghost.classList.add("free", "ghost");
  ghost.inert = true;
  delete ghost.dataset.card;
  ghost.style.setProperty("--card", `${box.width}px`);
  ghost.style.left = `${box.left - tableBox.left}px`;
  ghost.style.top = `${box.top - tableBox.top}px`;
  table.append(ghost);
  const animation = ghost.animate({ opacity: 0, translate: "0 -45%", scale: 1.12 }, VANISH);
  animation.onfinish = () => ghost.remove();
}

/** Call `redraw`, and show how the cards on the felt have moved. `removed` lists those that went. */
export function withMotion(felt, redraw, removed) {
  if (prefersStillness.matches) return redraw();
  const before = placesOn(felt);
  redraw();
  // All is measured before any card is set moving, so that the page is laid out only once.
  const table = felt.parentElement;
  const tableBox = table.getBoundingClientRect();
  const stockBox = felt.querySelector(".stock .place").getBoundingClientRect();
  for (const [card, { element, box }] of placesOn(felt)) {
    const isInHand = element.closest(".hand") !== null;
    const from = before.get(card)?.box ?? (isInHand ? stockBox : box);
    glide(element, from, box);
  }
  for (const card of removed) {
    vanish(card, before.get(card).box, table, tableBox);
  }
}
