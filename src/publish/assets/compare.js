"use strict";
// Shows the comparison of the pair in the address. DATA says how each fact is compared.
const form = document.getElementById("filters");
const result = document.getElementById("result");
const count = document.getElementById("count");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** "high → medium", or "+Glob -Grep" for lists. */
function stepText(fact, ...positions) {
  const [from, to] = positions.map((position) => DATA.table[position] ?? DATA.table[fact.absent]);
  const only = (sign, own, other) => own.filter((item) => !other.includes(item)).map((item) => sign + item);
  const moved = Array.isArray(from) && Array.isArray(to) ? [...only("+", to, from), ...only("-", from, to)] : [];
  return moved.join(" ") || [from, to].map((value) => [value].flat().join(", ") || "nothing").join(" → ");
}

/** Gives the `text` of a change, or `why` the two cannot be compared, or neither. */
function compare(fact, ...releases) {
  const state = (release) => DATA.table[fact.runs.findLast(([start]) => start <= release)[1]];
  const [[oldShape, before], [newShape, after]] = releases.map(state);
  const method = DATA.table[fact.methods][oldShape][newShape];
  const isSame = (basis) => basis !== undefined && before[basis] === after[basis];
  if (!method || isSame(method.first) || isSame(method.then)) return {};
  if (method.why === undefined) return { text: stepText(fact, before[method.then], after[method.then]) };
  const hasValue = [before, after].some(([value]) => value !== null && DATA.table[value] !== null);
  return hasValue ? { why: DATA.table[method.why] } : {};
}

function lookUp(from, to) {
  const changes = [];
  const skipped = new Map();
  for (const fact of DATA.facts) {
    const { text, why } = compare(fact, from, to);
    const steps = fact.steps
      .map(([verdict, ...values]) => ({ ...DATA.table[verdict], text: stepText(fact, ...values) }))
      .filter(({ position }) => position > Math.min(from, to) && position <= Math.max(from, to));
    if (text) {
      changes.push({ ...fact, text, steps });
    } else if (why) {
      skipped.set(why, [...(skipped.get(why) ?? []), fact.key]);
    } else if (steps.length > 1) {
      changes.push({ ...fact, section: DATA.sections.length - 1, isReverted: true, text: "", steps });
    }
  }
  return { changes, skipped };
}

function dated({ position, release, verdict, notes, isUnannounced }) {
  const page = element("a", { href: `releases/${DATA.versions[position]}.html` }, release);
  const source = element("a", { href: notes, className: "notes" }, element(isUnannounced ? "mark" : "span", {}, verdict));
  return element("span", { className: "faint" }, " (", page, ", ", source, ")");
}

function item({ key, text, steps }) {
  const line = element("li", {}, element("code", {}, key), " ", text);
  if (steps.length === 1 && steps[0].text === text) {
    line.append(dated(steps[0]));
  } else if (steps.length > 0) {
    line.append(element("ol", {}, ...steps.map((step) => element("li", {}, step.text, dated(step)))));
  }
  return line;
}

function reason([why, keys]) {
  if (keys.length <= 3) return element("li", {}, `${keys.join(", ")}: ${why}`);
  return element("li", {}, element("details", {}, element("summary", {}, `${keys.length} facts: ${why}`), keys.join(", ")));
}

function show() {
  result.replaceChildren();
  const [from, to] = [form.from.value, form.to.value].map((version) => DATA.versions.indexOf(version));
  if (from < 0 || to < 0) return;
  const { changes, skipped } = lookUp(from, to);
  const words = ({ key, text, steps }) => [key, text, ...steps.flatMap((step) => [step.release, step.text])].join(" ");
  const isWanted = (change) => !form.silent.checked || change.steps.some((step) => step.isUnannounced);
  const shown = changes.filter((change) => isWanted(change) && hasAllWords(words(change), form.q.value));
  for (const [number, { heading, isOpen }] of DATA.sections.entries()) {
    const items = shown.filter((change) => change.section === number).map(item);
    const properties = { open: form.q.value.trim() !== "" || isOpen, className: number < DATA.sections.length - 1 ? "changed" : "" };
    const summary = element("summary", {}, `${heading} (${items.length})`);
    if (items.length > 0) result.append(element("details", properties, summary, element("ul", {}, ...items)));
  }
  if (skipped.size > 0) result.append(element("h2", {}, "Not compared"), element("ul", {}, ...[...skipped].map(reason)));
  const [some, all] = [shown, changes].map((own) => own.filter((change) => !change.isReverted).length);
  count.textContent = `${some} of ${all} changed facts, from ${form.from.value} to ${form.to.value}`;
}

function readAddress() {
  const [pair, filters] = location.hash.slice(1).split("?");
  const versions = pair === "" ? [DATA.versions.at(-10) ?? DATA.versions[0], DATA.versions.at(-1)] : pair.split("..");
  const missing = versions.find((version) => version !== "" && !DATA.versions.includes(version));
  [form.from.value, form.to.value] = versions.length > 2 ? ["", ""] : [...versions, ""];
  setFilters(form, filters);
  const fault = missing === undefined ? "The address does not name two releases." : `There is no snapshot of ${missing} here.`;
  count.textContent = `${fault} Choose two above.`;
  show();
}

for (const select of [form.from, form.to]) select.append(...DATA.versions.toReversed().map((version) => new Option(version)));
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  const filters = filtersOf(form);
  const address = `#${form.from.value}..${form.to.value}${filters.size > 0 ? `?${filters}` : ""}`;
  // Back returns to the previous pair, and not to the previous letter of a search.
  history[target.tagName === "SELECT" ? "pushState" : "replaceState"](null, "", address);
  show();
});
addEventListener("hashchange", readAddress);
readAddress();
