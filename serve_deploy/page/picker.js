// The list of articles: the samples, and every text that was typed or pasted, so none is lost.
import { byId, el } from "./dom.js";

const [picker, title, body] = ["sample", "title", "body"].map(byId);
const samples = await (await fetch("page/samples.json")).json();
const articles = [
  { title: title.value, body: body.value },
  ...samples.map((sample) => ({ title: sample.title, body: sample.paragraphs.join("\n"), isSample: true })),
];
const current = () => articles[picker.selectedIndex];

// Whether a text is an edit of a sample, and not another article in its place.
const resembles = (text, sample) => sample.paragraphs.some((part) => text.includes(part.slice(0, 25)));

function remember() {
  if (current().isSample) {
    if (articles[0].body || articles[0].title) {
      articles.unshift({});
      picker.prepend(el("option", {}));
    }
    picker.selectedIndex = 0;
  }
  Object.assign(current(), { title: title.value, body: body.value });
  const start = (title.value || body.value).trim().slice(0, 50);
  picker.selectedOptions[0].textContent = start ? `Yours: ${start}` : "Your own article";
}

picker.append(...samples.map((sample) => el("option", {}, sample.title)));
picker.addEventListener("change", () => {
  title.value = current().title;
  body.value = current().body;
});
title.addEventListener("input", remember);
body.addEventListener("input", () => {
  const titled = samples.find((sample) => sample.title === title.value);
  if (titled && !resembles(body.value, titled)) title.value = "";
  remember();
});
