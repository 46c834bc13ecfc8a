// The desk: a queue of stories that grows as the editor moves through it, and the keyboard.
import { button, byId, counted, el, isNarrow, number } from "./dom.js";
import { select } from "./draft.js";
import { choice, download, offer, startFilters } from "./review-filters.js";
import { ask, complain } from "./review-server.js";
import { allSaved, cardOf, edit, forget, isAccepted, judge, undo } from "./review-verdicts.js";
import { showStory } from "./story.js";

const AHEAD = 20;  // stories to have ready beyond the open one
const NOTHING = {
  all: "No drafts match.",
  open: "Nothing is left to review.",
  accepted: "No accepted drafts match.",
  rejected: "No rejected drafts match.",
};

let queue = { stories: [], at: null, ended: true };

const currentStory = () => queue.stories[queue.index];
const currentDraft = () => currentStory()?.drafts.find(({ card }) => card?.ariaCurrent === "true");

function showPosition() {
  const { stories, index, ended, filling, searched } = queue;
  const place = stories.length ? `${number(index + 1)} of ${number(stories.length)}${ended ? "" : "+"}` : "";
  const search = filling && searched ? `searched ${Math.floor(100 * searched)}%` : "";
  byId("position").textContent = [place, search].filter(Boolean).join(", ");
  byId("previous").ariaDisabled = String(!(index > 0));
  byId("next").ariaDisabled = String(!(index < stories.length - 1));
}

function showMessage(text) {
  document.body.classList.add("empty");
  byId("story").replaceChildren(el("p", { class: "notice", lang: "en" }, text));
  for (const id of ["comments", "legend", "headline"]) byId(id).replaceChildren();
}

function enqueue(story) {
  const index = queue.stories.push(story) - 1, tally = el("span", { class: "hint" });
  const title = story.row.title || story.row.sentences?.[0]?.text || story.row.id;
  story.entry = button(el("span", { class: "title", lang: story.row.lang, dir: "auto" }, title), () => open(index, true));
  story.entry.append(tally);
  story.repaint = () => {
    const accepted = story.drafts.filter(isAccepted).length, left = story.drafts.filter((draft) => !draft.verdict).length;
    tally.replaceChildren(...story.drafts.map((draft) => el("i", { "data-verdict": draft.verdict ?? "" })),
      accepted ? `${accepted} accepted` : left ? `${counted(left, "draft")} to review` : "All rejected");
  };
  story.repaint();
  byId("queue").append(el("li", {}, story.entry));
}

async function fill(wanted) {
  const own = queue;  // a change of filters replaces it, and ends this search
  own.wanted = Math.max(own.wanted ?? 0, wanted);
  if (own.filling) return;
  own.filling = true;
  try {
    await allSaved();
    while (!own.ended && own.stories.length < own.wanted) {
      const batch = await ask("stories", { ...own.choice, at: own.at });
      if (own !== queue) return;
      Object.assign(own, { at: batch.next, ended: batch.next === null, searched: batch.searched });
      offer(batch);
      // A story comes twice if its file was rewritten meanwhile, or if the input had it twice.
      for (const story of batch.stories) if (!own.stories.some(({ key }) => key === story.key)) enqueue(story);
      if (own.index === undefined && own.stories.length) open(0, false);
      showPosition();
    }
    if (!own.stories.length) showMessage(NOTHING[own.choice.view]);
  } catch (error) {
    complain("Stories could not be loaded", error);
    if (!queue.stories.length) showMessage("There is nothing to show.");
  } finally {
    own.filling = false;
    showPosition();
  }
}

function facts({ id, kept, run }) {
  const scored = run.replace(/^(\d{4})(\d\d)(\d\d).*/, "$1-$2-$3");
  const pairs = [...Object.entries(kept), ["id", id], ["scored", scored]].filter(([, value]) => value);
  return el("p", { class: "facts hint", lang: "en" },
    ...pairs.map(([name, value]) => el("span", {}, `${name} `, el("bdi", {}, value))));
}

function goTo(draft, focus = true) {
  select(draft.card);
  if (focus) draft.card.focus();
}

function open(index, focus, draft) {
  const story = queue.stories[index];
  if (!story) return;
  currentStory()?.entry.removeAttribute("aria-current");
  queue.index = index;
  story.entry.ariaCurrent = "true";
  document.body.classList.remove("empty");
  showStory(story.row, facts(story.row));
  byId("headline").textContent = story.row.title;
  byId("comments").replaceChildren(...story.drafts.map((each) => cardOf(story, each)));
  byId("reading").scrollTop = byId("remarks").scrollTop = 0;
  if (!isNarrow()) story.entry.scrollIntoView({ block: "nearest" });
  else if (focus) byId("remarks").scrollIntoView();
  goTo(draft ?? story.drafts.find((each) => !each.verdict) ?? story.drafts[0], focus);
  showPosition();
  fill(index + AHEAD);
}

const turn = (by) => open(queue.index + by, true);

function step(by) {
  const { drafts } = currentStory(), draft = drafts[drafts.indexOf(currentDraft()) + by];
  if (draft) goTo(draft);
  else open(queue.index + by, true, queue.stories[queue.index + by]?.drafts.at(by > 0 ? 0 : -1));
}

function decide(verdict) {
  judge(currentStory(), currentDraft(), verdict);
  step(1);
}

function takeBack() {
  const [story, draft] = undo();
  open(queue.stories.indexOf(story), true, draft);
}

const KEYS = {
  a: () => decide("accepted"),
  r: () => decide("rejected"),
  e: () => edit(currentStory(), currentDraft()),
  c: () => currentDraft().card.querySelector(".copy").click(),
  u: takeBack,
  j: () => step(1),
  k: () => step(-1),
  n: () => turn(1),
  p: () => turn(-1),
};
const ON_A_DRAFT = { ArrowDown: KEYS.j, ArrowUp: KEYS.k, ArrowRight: KEYS.n, ArrowLeft: KEYS.p };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form") || !currentDraft()) return;
  const letter = event.key.toLowerCase();
  const action = KEYS[letter] ?? (event.target.closest(".draft") && ON_A_DRAFT[event.key]);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && ["a", "r", "u"].includes(letter))) action();  // a held key judges one draft
});
byId("previous").addEventListener("click", KEYS.p);
byId("next").addEventListener("click", KEYS.n);
byId("export").addEventListener("click", () => allSaved().then(() => download(false)));
byId("export-all").addEventListener("click", () => allSaved().then(() => download(true)));
byId("queue").addEventListener("scroll", ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) fill(queue.stories.length + 1);
});

startFilters(() => {
  queue = { stories: [], at: null, ended: false, choice: choice() };
  forget();
  byId("queue").replaceChildren();
  showMessage("Looking for drafts…");
  fill(AHEAD);
}).catch((error) => {
  complain("The desk could not open", error);
  showMessage("There is nothing to show.");
});
