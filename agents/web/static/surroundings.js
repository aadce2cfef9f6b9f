// What surrounds the game: the theme, and the rules.

const THEME_KEY = "pyramid13-theme";
const EXAMPLES = [[5, 8], [1, 12], [13]]; // the removals that the rules show, as ranks

function switchTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = document.documentElement.dataset.theme || systemTheme;
  const otherTheme = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = otherTheme;
  localStorage.setItem(THEME_KEY, otherTheme);
}

function drawExamples() {
  let suit = 0;
  for (const ranks of EXAMPLES) {
    const group = newElement("div");
    for (const rank of ranks) {
      const card = cardElement(rank * SUITS.length + suit);
      card.classList.add("free");
      delete card.dataset.card;
      if (group.hasChildNodes()) group.append("+");
      group.append(card);
      suit = (suit + 1) % SUITS.length;
    }
    byId("examples").append(group);
  }
}

export function setUpSurroundings() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  byId("theme").addEventListener("click", switchTheme);
  byId("show-rules").addEventListener("click", () => byId("rules").showModal());
  drawExamples();
}
