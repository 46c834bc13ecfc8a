// The desk's filters, which live in the address so that a reload keeps them, and its exports.
import { byId, el } from "./dom.js";
import { complain, post, signIn } from "./review-server.js";

const form = byId("filters"), topics = new Set(), values = new Map();

export const choice = () => Object.fromEntries(new FormData(form));

const option = (text) => el("option", { value: text }, text);
const inOrder = (texts) => [...texts].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

// Offer the topics and values that a batch has met.
export function offer(batch) {
  const fresh = batch.topics.filter((topic) => !topics.has(topic)), { value } = byId("topic");
  if (fresh.length) {
    fresh.forEach((topic) => topics.add(topic));
    byId("topic").replaceChildren(byId("topic").options[0], ...inOrder(topics).map(option));
    byId("topic").value = value;
  }
  for (const [field, met] of Object.entries(batch.values)) {
    values.set(field, new Set([...(values.get(field) ?? []), ...met]));
  }
  byId("values").replaceChildren(...inOrder(values.get(byId("field").value) ?? []).map(option));
}

export async function startFilters(onChange) {
  const about = await signIn(), stored = new URLSearchParams(location.search);
  byId("output").textContent = about.output;
  byId("field").append(...about.fields.map(option));
  for (const part of form.querySelectorAll(".kept")) part.hidden = !about.fields.length;
  offer({ topics: stored.getAll("topic").filter(Boolean), values: {} });
  for (const control of form.elements) control.value = stored.get(control.name) || control.value;
  byId("view").value ||= "all";

  let applied = null, byPointer = false;
  for (const name of ["pointerdown", "keydown"]) form.addEventListener(name, () => { byPointer = name !== "keydown"; });
  function apply(event) {
    event?.preventDefault();
    if (byPointer) event?.target.blur();  // or the next A would choose a topic, and not accept a draft
    if (event?.target.id === "field") byId("value").value = "";
    const search = String(new URLSearchParams(choice()));
    if (search === applied) return;
    history.replaceState(null, "", `?${applied = search}`);
    onChange();
  }
  for (const name of ["change", "submit"]) form.addEventListener(name, apply);
  byId("value").addEventListener("input", ({ target }) => {
    if (!target.value || values.get(byId("field").value)?.has(target.value)) apply();
  });
  apply();
}

export async function download(withRejected) {
  try {
    const response = await post("export", { ...choice(), with_rejected: withRejected });
    const href = URL.createObjectURL(await response.blob());
    el("a", { href, download: withRejected ? "verdicts.csv" : "accepted.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain("Nothing was exported", error);
  }
}
