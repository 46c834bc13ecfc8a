// One draft: its text, its topic, the sentence that it answers, and a button that copies it.
import { button, el } from "./dom.js";
import { highlight, revealAnswered } from "./story.js";

async function copy(text, control) {
  try {
    await navigator.clipboard.writeText(text.textContent);
  } catch {  // a page served over plain HTTP has no clipboard, unless it is on loopback
    getSelection().selectAllChildren(text);
    if (!document.execCommand("copy")) return;
  }
  control.textContent = "Copied";
  setTimeout(() => { control.textContent = "Copy"; }, 1500);
}

export function select(card) {
  for (const other of card.parentElement.children) other.ariaCurrent = String(other === card);
  highlight(card.evidence);
  revealAnswered();
}

// `actions` go before the Copy button.
export function draftCard(comment, result, topic, ...actions) {
  const [answered] = comment.evidence, sentence = result.sentences?.[answered];
  // A draft with no topic name is from format 1, whose evidence is in no order.
  const numbers = comment.evidence.map((index) => index + 1);
  const basis = comment.topic_name ? `answers sentence ${numbers[0]}` : `from sentence${numbers[1] ? "s" : ""} ${numbers.join(", ")}`;
  const text = el("p", { class: "text", lang: result.lang, dir: "auto" }, comment.text);
  const copier = button("Copy", () => copy(text, copier), { class: "copy", "aria-live": "polite" });
  const card = el("li", { class: "draft", tabindex: 0 },
    el("p", { class: "about" }, el("span", { class: "topic" }, topic),
      sentence ? el("span", {}, basis) : ""),
    sentence ? el("blockquote", { lang: result.lang, dir: "auto" }, sentence.text) : "",
    text,
    el("div", { class: "actions" }, ...actions, copier));
  card.evidence = comment.evidence;
  // Selecting may scroll the page, which must not happen between a press and its release.
  card.addEventListener("click", () => card.isConnected && select(card));
  card.addEventListener("focusin", () => card.matches(":active") || select(card));
  return card;
}
