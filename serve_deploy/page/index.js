import { byId, el } from "./dom.js";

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
const WITHHELD = {
  political: "this article is about politics",
  tragedy: "this article reports a death or a disaster",
  too_short: "this article is too short",
  no_good_candidate: "no draft was good enough",
  unsupported_language: "the commenter does not know this language",
};

let selected = null;

function showLegend(sentences) {
  byId("legend").replaceChildren(...Object.entries(ROLES).map(([role, [name, meaning]]) => {
    const count = sentences.filter((sentence) => sentence.role === role).length;
    const tally = count ? [" ", el("b", {}, String(count))] : [];
    return el("li", { "data-role": role, title: meaning }, name, ...tally);
  }));
}

function showStory(result) {
  const story = byId("story");
  story.lang = result.lang;
  story.replaceChildren(...(result.title ? [el("h2", { dir: "auto" }, result.title)] : []));
  let paragraph, subtopic, parts = 0;
  for (const sentence of result.sentences) {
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
}

function highlight(comment) {
  const evidence = comment?.evidence ?? [];
  byId("story").querySelectorAll(".sentence").forEach((sentence, index) => {
    sentence.classList.toggle("evidence", evidence.includes(index));
  });
}

function commentButton(comment, lang) {
  const numbers = comment.evidence.map((index) => index + 1).join(", ");
  const button = el("button", { type: "button", class: "comment", "aria-pressed": "false" },
    el("span", { class: "text", lang }, comment.text),
    el("span", { class: "hint" }, `Topic: ${comment.topic_words.slice(0, 4).join(", ")}`),
    el("span", { class: "hint" }, `From sentence${comment.evidence.length > 1 ? "s" : ""} ${numbers}`));
  for (const event of ["mouseenter", "focus"]) button.addEventListener(event, () => highlight(comment));
  for (const event of ["mouseleave", "blur"]) button.addEventListener(event, () => highlight(selected));
  button.addEventListener("click", () => {
    selected = selected === comment ? null : comment;
    for (const other of byId("comments").querySelectorAll("button")) {
      other.setAttribute("aria-pressed", String(other === button && selected !== null));
    }
    highlight(selected);
    document.querySelector(".evidence")?.scrollIntoView({ block: "nearest" });
  });
  return button;
}

function showResult(result) {
  selected = null;
  showLegend(result.sentences);
  showStory(result);
  byId("warnings").replaceChildren(...result.warnings.map(({ message }) => el("li", {}, message)));
  byId("comments").replaceChildren(
    ...(result.comments ?? []).map((comment) => el("li", {}, commentButton(comment, result.lang))),
  );
  const reason = WITHHELD[result.withheld] ?? result.withheld;
  byId("withheld").textContent = reason ? `No comments: ${reason}.` : "";
  const { guard } = result.models;
  byId("guard").textContent = guard ? `Screened by the guard ${guard}, which can miss things.` : "";
}

async function call() {
  const key = byId("key").value.trim();
  if (/[^!-~]/.test(key)) throw new Error("That is not a key: it has spaces or unusual characters.");
  const comments = byId("count").valueAsNumber;
  const articles = [{ title: byId("title").value, body: byId("body").value }];
  const response = await fetch(comments ? "v1/analyze" : "v1/profile", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ articles, ...(comments && { comments, seed: byId("seed").valueAsNumber }) }),
  }).catch(() => { throw new Error("The server did not answer. Is it still running?"); });
  const answer = await response.json().catch(() => ({}));
  if (answer.error?.code === "missing_key") throw new Error("This server needs an API key.");
  if (answer.error?.code === "not_found" && comments) {
    throw new Error("This server does not both label and comment. Try setting Comments to 0.");
  }
  if (!answer.results) throw new Error(answer.error?.message ?? `The server answered ${response.status}.`);
  return [answer.results[0], response.headers];
}

function quotaLeft(headers) {
  if (!headers.has("X-Quota-Charged")) return "";
  const units = (name) => Number(headers.get(`X-Quota-${name}`)).toLocaleString("en");
  return ` Units used: ${units("Charged")}. Left: ${units("Remaining-Minute")} this minute, ` +
    `${units("Remaining-Day")} today.`;
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const submit = byId("submit");
  if (submit.ariaDisabled === "true") return;
  submit.ariaDisabled = "true";  // unlike `disabled`, this keeps the keyboard's focus
  byId("error").textContent = "";
  byId("status").textContent = "Analyzing…";
  try {
    const [result, headers] = await call();
    showResult(result);
    byId("status").textContent = `Sentences labelled: ${result.sentences.length}.${quotaLeft(headers)}`;
  } catch (error) {
    byId("status").textContent = "";
    byId("error").textContent = error.message;
  } finally {
    submit.ariaDisabled = "false";
  }
});

showLegend([]);
const samples = await (await fetch("page/samples.json")).json();
byId("sample").append(...samples.map(({ title }, index) => el("option", { value: index }, title)));
byId("sample").addEventListener("change", ({ target }) => {
  byId("title").value = samples[target.value]?.title ?? "";
  byId("body").value = samples[target.value]?.paragraphs.join("\n") ?? "";
});
