// What every page does: pick an agent to compare, pick curves to stand out, and unfold for print.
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

/** Fade every curve of a figure that is not picked in its legend. With no pick, none fades. */
function fadeOtherCurves(figure) {
  const pickedButtons = [...figure.querySelectorAll(".legend button.picked")];
  const pickedKeys = pickedButtons.map((button) => button.dataset.key);
  for (const curve of figure.querySelectorAll("g[data-key]")) {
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
      fadeOtherCurves(button.closest("figure"));
    });
  }
}

/** Open every fold while the page is printed, since none can be opened on paper. */
function setUpPrinting() {
  addEventListener("beforeprint", () => {
    for (const fold of document.querySelectorAll("details:not([open])")) {
      fold.open = true;
      addEventListener("afterprint", () => (fold.open = false), { once: true });
    }
  });
}

setUpComparisons();
setUpPrinting();
setUpLegend();
