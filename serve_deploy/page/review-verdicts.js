// Gives verdicts. The page shows one at once, and takes it back if it could not be saved.
import { button, byId, el } from "./dom.js";
import { draftCard } from "./draft.js";
import { ask, complain } from "./review-server.js";

const LABELS = { accepted: "Accepted", edited: "Edited", rejected: "Rejected" };
const LONGEST = 5000;
const given = [];  // for undo
let saving = Promise.resolve(), unsaved = 0;

export const isAccepted = ({ verdict }) => verdict === "accepted" || verdict === "edited";
export const allSaved = () => saving;
export const forget = () => { given.length = 0; };

addEventListener("beforeunload", (event) => {
  if (unsaved || document.querySelector(".draft textarea")) event.preventDefault();
});

function paint(story, draft) {
  story.repaint();
  const { card } = draft;
  if (!card) return;
  card.dataset.verdict = draft.verdict ?? "";
  card.querySelector(".text").textContent = draft.text;
  card.querySelector(".verdict").textContent = LABELS[draft.verdict] ?? "";
  card.querySelector(".original").textContent = draft.text === draft.comment.text ? "" : `Draft: ${draft.comment.text}`;
  card.querySelector(".accept").ariaPressed = String(isAccepted(draft));
  card.querySelector(".reject").ariaPressed = String(draft.verdict === "rejected");
}

function save(story, draft, verdict, text) {
  draft.stored ??= { verdict: draft.verdict, text: draft.text };
  const wish = draft.wish = { verdict: verdict === "edited" ? "accepted" : verdict, text };
  Object.assign(draft, { verdict, text });
  paint(story, draft);
  unsaved += 1;
  byId("saved").textContent = "Saving…";
  saving = saving.then(async () => {  // one at a time, so that the last verdict is the one stored
    let news = "Saved.";
    try {
      draft.stored = await ask("verdict", { row: story.row, comment: draft.comment, ...wish });
    } catch (error) {
      news = "Not saved.";
      complain(`Your verdict on “${text}” was not saved`, error);
    }
    if (draft.wish === wish) paint(story, Object.assign(draft, draft.stored));
    if (--unsaved === 0) byId("saved").textContent = news;
  });
}

// `verdict` is "accepted", "rejected", or null to take one back.
export function judge(story, draft, verdict, text = verdict ? draft.text : draft.comment.text) {
  given.push([story, draft, draft.verdict, draft.text]);
  save(story, draft, verdict === "accepted" && text !== draft.comment.text ? "edited" : verdict, text);
}

// Returns the story and the draft of the verdict that it took back.
export function undo() {
  const last = given.pop();
  if (last) save(...last);
  return last ?? [];
}

export function edit(story, draft) {
  const { card } = draft;
  if (card.querySelector("form")) return card.querySelector("textarea").focus();
  const box = el("textarea", { "aria-label": "Your wording", rows: 4, maxlength: LONGEST, required: "", lang: story.row.lang, dir: "auto" });
  box.value = draft.wording ?? draft.text;  // an edit is still here if its verdict was lost or taken back
  const close = () => { form.remove(); card.focus(); };
  const form = el("form", {}, box,
    el("div", { class: "actions" }, el("button", { class: "primary" }, "Save and accept"), button("Cancel", close)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    box.value = box.value.trim().toWellFormed();
    if (!form.reportValidity()) return;
    draft.wording = box.value;
    judge(story, draft, "accepted", box.value);
    close();
  });
  box.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) return;  // an input method is choosing characters
    if (event.key === "Escape") close();
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  card.append(form);
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
}

// A draft keeps its card, so that an open edit outlasts a look at another story.
export function cardOf(story, draft) {
  if (draft.card) return draft.card;
  const { comment } = draft;
  const topic = comment.topic_name ?? `${draft.topic}: ${comment.topic_words.slice(0, 3).join(", ")}`;
  const card = draft.card = draftCard(comment, story.row, topic,
    button("Accept", () => judge(story, draft, isAccepted(draft) ? null : "accepted"), { class: "accept" }),
    button("Edit", () => edit(story, draft)),
    button("Reject", () => judge(story, draft, draft.verdict === "rejected" ? null : "rejected"), { class: "reject" }));
  card.querySelector(".about").append(draft.earlier ? el("span", {}, "from an earlier run") : "", el("b", { class: "verdict" }));
  card.querySelector(".text").after(el("p", { class: "original hint" }));
  paint(story, draft);
  return card;
}
