// The only way in which these pages make markup. Strings become text nodes, never HTML.
export function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function button(label, action, attributes = {}) {
  const node = el("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

export const byId = (id) => document.getElementById(id);

export const number = (count) => Number(count).toLocaleString("en");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

// Below this width the story lies under the drafts, and not beside them. page.css agrees.
export const isNarrow = () => matchMedia("(max-width: 46rem)").matches;
