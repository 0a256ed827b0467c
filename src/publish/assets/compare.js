"use strict";
// Shows the comparison of the pair in the address. Every result is looked up in DATA; none is decided here.
const form = document.getElementById("filters");
const result = document.getElementById("result");

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function lookUp(from, to) {
  const changes = [];
  const skipped = new Map();
  for (const fact of DATA.facts) {
    const state = (release) => fact.runs.findLast(([start]) => start <= release)[1];
    const outcome = fact.matrix[state(from)][state(to)];
    if (Array.isArray(outcome)) {
      const step = fact.steps?.findLast(([release]) => release > Math.min(from, to) && release <= Math.max(from, to));
      changes.push({ ...fact, values: outcome.map((number) => DATA.texts[number]), step });
    } else if (outcome < 0) {
      const why = DATA.texts[-1 - outcome];
      skipped.set(why, [...(skipped.get(why) ?? []), fact.key]);
    }
  }
  return { changes, skipped };
}

const isUnannounced = ({ step }) => step?.[3];

function item(change) {
  const [before, after] = change.values;
  const line = element("li", element("code", change.key), change.isList ? ` loses ${before}; gains ` : ` ${before} → `, element("strong", after));
  if (change.step) {
    const [release, when, notes] = change.step;
    const link = Object.assign(element("a", when), { href: `releases/${DATA.versions[release]}.html` });
    line.append(" ", Object.assign(element("span", "(", link, ", ", element(isUnannounced(change) ? "mark" : "span", notes), ")"), { className: "faint" }));
  }
  return line;
}

function show() {
  const [from, to] = [form.from.value, form.to.value].map((version) => DATA.versions.indexOf(version));
  const { changes, skipped } = lookUp(from, to);
  const wanted = form.q.value.trim().toLowerCase();
  const matches = (change) => `${change.key} ${change.values}`.toLowerCase().includes(wanted);
  const shown = changes.filter((change) => matches(change) && (!form.silent.checked || isUnannounced(change)));
  result.replaceChildren();
  for (const [number, { heading, isOpen }] of DATA.sections.entries()) {
    const items = shown.filter((change) => change.section === number).map(item);
    const section = element("details", element("summary", `${heading} (${items.length})`), element("ul", ...items));
    section.open = wanted !== "" || isOpen;
    if (items.length > 0) result.append(section);
  }
  const reasons = [...skipped].map(([why, keys]) => element("li", `${keys.length > 3 ? `${keys.length} facts` : keys.join(", ")}: ${why}`));
  if (reasons.length > 0) result.append(element("h2", "Not compared"), element("ul", ...reasons));
  document.getElementById("count").textContent = `${shown.length} of ${changes.length} changed facts, from ${form.from.value} to ${form.to.value}`;
}

function readAddress() {
  const [pair, rest] = location.hash.slice(1).split("?");
  const versions = pair.includes("..") ? pair.split("..") : [DATA.versions.at(-10) ?? DATA.versions[0], DATA.versions.at(-1)];
  const missing = versions.find((version) => !DATA.versions.includes(version));
  if (missing !== undefined) {
    result.replaceChildren();
    document.getElementById("count").textContent = `There is no snapshot of ${missing}. Choose two releases above.`;
    return;
  }
  [form.from.value, form.to.value] = versions;
  const given = new URLSearchParams(rest);
  form.q.value = given.get("q") ?? "";
  form.silent.checked = given.has("silent");
  show();
}

for (const select of [form.from, form.to]) select.append(...DATA.versions.toReversed().map((version) => new Option(version)));
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  const filters = new URLSearchParams([...new FormData(form)].filter(([name, value]) => value && ["q", "silent"].includes(name)));
  history.replaceState(null, "", `#${form.from.value}..${form.to.value}${filters.size > 0 ? `?${filters}` : ""}`);
  show();
});
addEventListener("hashchange", () => location.hash !== "#main" && readAddress());
readAddress();
