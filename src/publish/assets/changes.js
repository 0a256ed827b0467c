"use strict";
// Narrows the list of shifts.
const form = document.getElementById("filters");

function narrow() {
  let count = 0;
  for (const edition of document.querySelectorAll(".edition")) {
    const shifts = [...edition.querySelectorAll(".shift")];
    for (const shift of shifts) {
      const matches = hasAllWords(`${shift.dataset.words} ${shift.querySelector(".sentence").textContent}`, form.q.value);
      shift.hidden = !matches || (form.silent.checked && !("silent" in shift.dataset));
    }
    const shown = shifts.filter((shift) => !shift.hidden).length;
    edition.hidden = shown === 0;
    count += shown;
  }
  document.getElementById("count").textContent = `${count} ${count === 1 ? "shift" : "shifts"}`;
}

function readAddress() {
  setFilters(form, location.hash.slice(1));
  narrow();
  document.querySelector(":target")?.scrollIntoView();
}

form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  history.replaceState(null, "", `#${filtersOf(form)}`);
  narrow();
});
addEventListener("hashchange", readAddress);
readAddress();
