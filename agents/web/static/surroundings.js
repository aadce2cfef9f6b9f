// What surrounds the game: the theme, the rules, and the cards that greet a win.

const THEME_KEY = "pyramid13-theme";
const EXAMPLES = [[5, 8], [1, 12], [13], [4, 9]]; // the removals that the rules may show, as ranks
const MOST_EXAMPLES = 3;
const VICTORY_RANKS = [1, 11, 12, 13];

export function setUpSurroundings() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  byId("theme").addEventListener("click", switchTheme);
  byId("show-rules").addEventListener("click", showRules);
  byId("fan").append(...VICTORY_RANKS.map((rank, suit) => ornament(rank, suit)));
}

export function showRules() {
  byId("rules").showModal();
}

/** Fit the rules to a game's task. */
export function fillInRules({ goal, particulars, ranks }) {
  byId("goal").textContent = goal;
  byId("particulars").textContent = particulars;
  const examples = EXAMPLES.filter((example) => example.every((rank) => ranks.includes(rank)));
  byId("examples").replaceChildren(...examples.slice(0, MOST_EXAMPLES).map(exampleElement));
}

function switchTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = document.documentElement.dataset.theme || systemTheme;
  const otherTheme = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = otherTheme;
  localStorage.setItem(THEME_KEY, otherTheme);
}

/** Return a card that is only for show. Any whole number stands for some suit. */
function ornament(rank, suit) {
  const card = cardElement(rank * SUITS.length + (suit % SUITS.length));
  card.classList.add("free");
  delete card.dataset.card;
  return card;
}

/** Return the cards of a removal, with a plus sign between them. */
function exampleElement([first, second], index) {
  const group = newElement("div");
  group.append(ornament(first, 2 * index));
  if (second) group.append("+", ornament(second, 2 * index + 1));
  return group;
}
