import { byId, counted, el, isNarrow } from "./dom.js";
import { draftCard, select } from "./draft.js";
import { call, needsKey, offers, Problem } from "./service.js";
import { showLegend, showStory } from "./story.js";
import "./picker.js";

const WITHHELD = {
  political: "this looks like a story about politics",
  tragedy: "this looks like a story about a death or a disaster",
  harm: "this looks like a story about personal harm, such as abuse or grave illness",
  too_short: "the article is too short to respond to",
  no_good_candidate: "none was good enough",
  unsupported_language: "this looks like a language other than English or Chinese",
};
const WARNINGS = {  // those whose own messages are for programmers
  html_removed: "HTML was removed from the text.",
  mojibake_fixed: "Garbled characters were mended.",
  invalid_unicode: "A damaged character was replaced.",
  llm_rejected: "The model that writes the drafts would not take this article.",
};
const MOST_EXCLUDED = 100, LONGEST_EXCLUDED = 1000;

let shown = null;  // the article on screen, its result, and the texts of its drafts so far
let busy = false;

function clear(message) {
  shown = null;
  byId("story").replaceChildren(el("p", { class: "hint" }, message));
  for (const id of ["warnings", "comments", "withheld", "guard", "more-error"]) byId(id).replaceChildren();
  byId("more").hidden = true;
  showLegend([]);
}

async function loadTopics() {
  if (!offers("topics") || byId("topics").querySelector("input")) return;
  const { answer } = await call("topics").catch(() => ({}));  // Analyze says what is wrong
  const topics = new Map(answer?.topics.map(({ name, about }) => [name, about]));
  byId("topics").replaceChildren(...[...topics].map(([name, about]) =>
    el("label", { title: about }, el("input", { type: "checkbox", value: name }), name)));
  byId("topic-choice").hidden = !topics.size;
}

function wishes() {
  const topics = [...byId("topics").querySelectorAll(":checked")].map((box) => box.value);
  return { comments: byId("count").valueAsNumber || 1, ...(topics.length && { topics }) };
}

// Returns the first new card, or else the line that says why there is none.
function addDrafts({ comments, withheld, withheld_confidence: confidence, models }) {
  const cards = (comments ?? []).map((comment) => draftCard(comment, shown.result, comment.topic_name));
  const none = shown.seen.length ? "No other drafts" : "No drafts";
  const mayRetry = !withheld || withheld === "no_good_candidate";
  const advice = mayRetry && offers("topics") ? " Try other topics." : "";
  const sure = confidence ? ` (${Math.min(Math.round(100 * confidence), 99)}% confident)` : "";
  byId("withheld").textContent = withheld ? `${none}: ${WITHHELD[withheld] ?? withheld}${sure}.${advice}` : "";
  byId("guard").textContent = models.guard ? "Screened automatically, which can miss things. Read a draft before you use it." : "";
  byId("more").hidden = !(offers("comments") && mayRetry);
  byId("comments").append(...cards);
  shown.seen.push(...(comments ?? []).map(({ text }) => [...text].slice(0, LONGEST_EXCLUDED).join("")));
  if (cards.length) select(cards[0]);
  return cards[0] ?? byId(withheld ? "withheld" : "story");
}

async function analyze() {
  clear("Analyzing…");
  const article = { title: byId("title").value, body: byId("body").value };
  if (!article.body.trim()) throw new Problem("Pick an article, or paste its text.", "body");
  const drafting = offers("comments") && (byId("count").valueAsNumber > 0 || !offers("profile"));
  const route = !drafting ? "profile" : offers("analyze") ? "analyze" : "comments";
  const { answer, allowance } = await call(route, { articles: [article], ...(drafting && wishes()) });
  const [result] = answer.results;
  shown = { article, result, seen: [], round: 0 };
  await loadTopics();
  showStory({ ...result, cleaned_body: result.cleaned_body ?? article.body });
  byId("warnings").replaceChildren(...result.warnings.map(({ code, message }) => el("li", {}, WARNINGS[code] ?? message)));
  const first = addDrafts(result);
  const made = [result.sentences && counted(result.sentences.length, "sentence"), drafting && counted(shown.seen.length, "draft")];
  byId("status").textContent = `Done: ${made.filter(Boolean).join(" and ")}.${allowance}`;
  if (isNarrow() || first.getBoundingClientRect().top > innerHeight - 100) first.closest(".card").scrollIntoView();
  else first.scrollIntoView({ block: "nearest" });
}

async function more() {
  const exclude = shown.seen.slice(-MOST_EXCLUDED);
  const { answer, allowance } = await call("comments", { articles: [shown.article], ...wishes(), exclude, seed: ++shown.round });
  addDrafts(answer.results[0]).scrollIntoView({ block: "nearest" });
  byId("status").textContent = `Done: ${counted(shown.seen.length, "draft")} in all.${allowance}`;
}

// One call at a time. Its error goes beside the button that made it, and is scrolled into view.
async function attempt(work, control, alert) {
  if (busy) return;
  busy = true;
  control.ariaDisabled = "true";  // unlike `disabled`, this keeps the keyboard's focus
  byId("error").textContent = byId("more-error").textContent = "";
  byId("status").textContent = "Working…";
  try {
    await work();
  } catch (problem) {
    if (!shown) clear("There is no result.");
    byId("status").textContent = "";
    alert.textContent = problem.message;
    byId(problem.field)?.focus({ preventScroll: true });
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    busy = false;
    control.ariaDisabled = "false";
  }
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(analyze, byId("submit"), byId("error"));
});
byId("more").addEventListener("click", () => attempt(more, byId("more"), byId("more-error")));
byId("key").addEventListener("change", loadTopics);
byId("key-field").hidden = !needsKey;
byId("count-field").hidden = byId("remarks").hidden = !offers("comments");
byId("submit").disabled = false;
clear("Pick or paste an article, and press Analyze.");
if (!needsKey) loadTopics();
