"use strict";
// Narrows the list of shifts. The filters are kept in the address, so that it can be shared.
const form = document.getElementById("filters");

function narrow() {
  const wanted = form.q.value.trim().toLowerCase();
  let count = 0;
  for (const edition of document.querySelectorAll(".edition")) {
    const title = edition.querySelector("h3").textContent;
    const items = [...edition.querySelectorAll("li")];
    for (const item of items) {
      const matches = `${title} ${item.textContent}`.toLowerCase().includes(wanted);
      item.hidden = !matches || (form.silent.checked && !("silent" in item.dataset));
    }
    const shown = items.filter((item) => !item.hidden).length;
    edition.hidden = shown === 0;
    count += shown;
  }
  document.getElementById("count").textContent = `${count} ${count === 1 ? "shift" : "shifts"}`;
}

const given = new URLSearchParams(location.hash.slice(1));
form.q.value = given.get("q") ?? "";
form.silent.checked = given.has("silent");
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  history.replaceState(null, "", `#${new URLSearchParams(new FormData(form))}`);
  narrow();
});
narrow();
