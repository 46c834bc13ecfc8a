// A story with the role of each sentence, and the legend that explains the roles.
import { byId, el, isNarrow } from "./dom.js";

const ROLES = {
  main_event: ["Main event", "The event that the story is about"],
  consequence: ["Consequence", "What the main event led to"],
  previous_event: ["Previous event", "A recent event that led up to it"],
  current_context: ["Context", "The circumstances around it"],
  historical_event: ["History", "Something from months or years before"],
  anecdotal_event: ["Anecdote", "One person's story"],
  evaluation: ["Evaluation", "A reaction or an opinion"],
  expectation: ["Expectation", "What may happen next"],
  none: ["None", "Not part of the story, such as a byline"],
};

export function showLegend(sentences) {
  byId("legend").replaceChildren(...Object.entries(ROLES).map(([role, [name, meaning]]) => {
    const count = sentences.filter((sentence) => sentence.role === role).length;
    const tally = count ? [" ", el("b", {}, String(count))] : [];
    return el("div", {}, el("dt", { "data-role": role }, name, ...tally), el("dd", {}, meaning));
  }));
}

// `note` goes under the title.
export function showStory(result, note = "") {
  const story = byId("story"), sentences = result.sentences ?? [];
  story.lang = result.lang;
  story.replaceChildren(result.title ? el("h2", { dir: "auto" }, result.title) : "", note);
  let paragraph, subtopic, parts = 0;
  for (const sentence of sentences) {
    if (sentence.subtopic !== subtopic) {
      subtopic = sentence.subtopic;
      paragraph = el("p", { dir: "auto" });
      story.append(el("h3", { class: "subtopic", lang: "en" }, `Subtopic ${++parts}`), paragraph);
    }
    const name = ROLES[sentence.role]?.[0] ?? sentence.role;
    const speech = sentence.speech ? ", speech" : "";
    const title = `${name}${speech}: ${Math.round(100 * sentence.confidence)}% confident`;
    paragraph.append(
      el("span", { class: "sentence", "data-role": sentence.role, title },
        el("span", { class: "tag", lang: "en" }, name), "\u00a0",
        el("span", { class: "text" }, sentence.text)),
      " ",
    );
  }
  if (!result.sentences) {
    story.append(el("p", { dir: "auto" }, result.cleaned_body ?? ""),
      el("p", { class: "hint", lang: "en" }, "The sentences of this story were not labelled."));
  }
  showLegend(sentences);
}

// The first of `evidence` is the sentence that a draft answers.
export function highlight(evidence) {
  byId("story").querySelectorAll(".sentence").forEach((sentence, index) => {
    sentence.classList.toggle("evidence", evidence.includes(index));
    sentence.classList.toggle("answered", evidence[0] === index);
  });
}

export function revealAnswered() {
  if (!isNarrow()) document.querySelector(".answered")?.scrollIntoView({ block: "nearest" });
}
