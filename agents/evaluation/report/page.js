"use strict";
for (const picker of document.querySelectorAll("#compared")) {
  picker.addEventListener("change", () => {
    document.querySelectorAll(".compared").forEach((one, i) => (one.hidden = i !== picker.selectedIndex));
  });
}

// Curves that are picked in the legend stand out from the rest.
const keys = [...document.querySelectorAll(".legend button")];
for (const key of keys) {
  key.addEventListener("click", () => {
    key.setAttribute("aria-pressed", key.classList.toggle("picked"));
    const picked = keys.filter((one) => one.classList.contains("picked")).map((one) => one.dataset.key);
    for (const curve of document.querySelectorAll("g[data-key]")) {
      curve.classList.toggle("faded", picked.length > 0 && !picked.includes(curve.dataset.key));
    }
  });
}
