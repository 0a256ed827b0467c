"use strict";
// What every page shares. A page's state is kept after the # of its address, so that it can be shared.

/** Whether `text` has each word of `query`. A model is found by "5.5" as well as by the "5-5" of its id. */
function hasAllWords(text, query) {
  const plain = (words) => words.toLowerCase().replace(/(?<=\d)-(?=\d\b)/g, ".");
  const escaped = (word) => word.replace(/[^\w]/g, "\\$&");
  // 2.1.28 is not 2.1.280.
  const pattern = (word) => new RegExp(/^[\d.]+\d$/.test(word) ? `(?<![\\d.])${escaped(word)}(?!\\d)` : escaped(word));
  return plain(query).split(/\s+/).filter(Boolean).every((word) => pattern(word).test(plain(text)));
}

/** The search and the filter of a form, as they stand in an address. */
function filtersOf(form) {
  return new URLSearchParams([...new FormData(form)].filter(([name, value]) => value && ["q", "silent"].includes(name)));
}

function setFilters(form, text) {
  const given = new URLSearchParams(text);
  form.q.value = given.get("q") ?? "";
  form.silent.checked = given.has("silent");
}

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  document.getElementById("main").focus();
});

function keepStateAcrossAccounts() {
  for (const link of document.querySelectorAll("[aria-label=Account] a")) link.hash = location.hash;
}
for (const event of ["hashchange", "input"]) addEventListener(event, keepStateAcrossAccounts);
keepStateAcrossAccounts();

// A citation needs whole addresses, and a site may be built without knowing its own.
addEventListener("toggle", ({ target }) => {
  const citation = target.querySelector(".cite");
  if (!citation || citation.nextElementSibling) return;
  const folder = new URL(".", document.querySelector(".brand").href);
  citation.textContent = citation.textContent.replace(/\]\((?=releases\/|badges\/)/g, () => `](${folder}`);
  const button = Object.assign(document.createElement("button"), { textContent: "Copy as Markdown" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(citation);
    const isCopied = await navigator.clipboard?.writeText(citation.textContent).then(() => true, () => false);
    button.textContent = isCopied ? "Copied" : "Selected: copy it now";
  });
  citation.after(button);
}, true);
