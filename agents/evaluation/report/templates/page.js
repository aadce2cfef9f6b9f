// What every page does: pick an agent to compare, and pick curves to stand out.
"use strict";

/** Show only the table of comparisons of the agent that is picked. */
function setUpComparisons() {
  const picker = document.getElementById("compared");
  if (!picker) return;
  picker.addEventListener("change", () => {
    document.querySelectorAll(".compared").forEach((table, index) => {
      table.hidden = index !== picker.selectedIndex;
    });
  });
}

/** Fade every curve that is not picked in the legend. If none is picked, none fades. */
function fadeOtherCurves() {
  const pickedButtons = [...document.querySelectorAll(".legend button.picked")];
  const pickedKeys = pickedButtons.map((button) => button.dataset.key);
  for (const curve of document.querySelectorAll("g[data-key]")) {
    const isFaded = pickedKeys.length > 0 && !pickedKeys.includes(curve.dataset.key);
    curve.classList.toggle("faded", isFaded);
  }
}

/** Let each name in the legend be picked and dropped again. */
function setUpLegend() {
  for (const button of document.querySelectorAll(".legend button")) {
    button.addEventListener("click", () => {
      const isPicked = button.classList.toggle("picked");
      button.setAttribute("aria-pressed", isPicked);
      fadeOtherCurves();
    });
  }
}

setUpComparisons();
setUpLegend();
