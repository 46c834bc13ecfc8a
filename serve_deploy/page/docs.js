import { byId, el } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const named = (ref) => api.components.schemas[ref.split("/").pop()];
const shapeOf = (part) => {
  const ref = part?.content?.["application/json"]?.schema.$ref;
  return ref && named(ref);
};
const listing = (text) => el("pre", { tabindex: 0 }, text);

// The document's Markdown has only `code`.
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));

function table(headings, rows) {
  return el("table", {},
    el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading))),
    ...rows.map(([name, ...rest]) =>
      el("tr", {}, el("td", {}, el("code", {}, name)), ...rest.map((cell) => el("td", {}, ...prose(cell))))));
}

const card = (...content) => el("section", { class: "card" }, ...content);
const paragraphs = (text) => text.split("\n\n").map((part) => el("p", {}, ...prose(part)));
const meanings = (shape, field) => {
  const { enum: values, "x-enum-descriptions": texts } = api.components.schemas[shape].properties[field];
  return values.map((value, index) => [String(value), texts[index]]);
};

function typeName(shape) {
  if (shape.$ref) return named(shape.$ref).title;
  if (shape.anyOf) return shape.anyOf.map(typeName).join(" or ");
  if (shape.enum && !shape["x-enum-descriptions"]) return shape.enum.map((value) => JSON.stringify(value)).join(" or ");
  return shape.type === "array" ? `list of ${typeName(shape.items)}` : shape.type;
}

function curl(path, operation) {
  const lines = [`curl ${new URL(`.${path}`, location.href)}`];
  if (operation.security?.length) lines.push('-H "Authorization: Bearer $KEY"');
  const body = shapeOf(operation.requestBody)?.examples[0];
  if (body) lines.push('-H "Content-Type: application/json"', `-d '${JSON.stringify(body)}'`);
  return lines.join(" \\\n  ");
}

function route(path, method, operation) {
  const answer = shapeOf(operation.responses[200]);
  const statuses = Object.entries(operation.responses).map(([code, its]) => [code, its.description]);
  const fold = (summary, content) => el("details", {}, el("summary", {}, summary), content);
  return card(
    el("h3", {}, el("code", {}, `${method.toUpperCase()} ${path}`), ` ${operation.summary}`),
    el("p", {}, ...prose(operation.description)),
    listing(curl(path, operation)),
    answer ? fold("The answer", el("div", {}, ...fields(answer))) : "",
    statuses.length > 1 ? fold("Statuses and error codes", table(["Status", "Codes"], statuses)) : "");
}

function fields(shape) {
  const rows = Object.entries(shape.properties)
    .map(([name, field]) => [name, typeName(field), field["x-enum-descriptions"] ? "One of those listed above." : field.description ?? ""]);
  const examples = (shape.examples ?? []).map((example) => listing(JSON.stringify(example, null, 2)));
  return [el("p", {}, ...prose(shape.description)), table(["Field", "Type", "Notes"], rows), ...examples];
}

const headers = Object.entries(api.paths["/v1/quota"].get.responses[200].headers);
const sections = {
  "Keys and costs": [card(...paragraphs(api.info.description))],
  "Routes": Object.entries(api.paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => route(path, method, operation))),
  "Roles": [card(table(["Role", "Meaning"], meanings("Sentence", "role")))],
  "Why comments are withheld": [card(table(["withheld", "Meaning"], meanings("Result", "withheld")))],
  "Errors": [card(table(["Code", "Status, and what to do"], meanings("ErrorDetail", "code")))],
  "Headers of an answer": [card(table(["Header", "Meaning"], headers.map(([name, its]) => [name, its.description])))],
  "Shapes": Object.values(api.components.schemas).map((shape) => card(el("h3", {}, shape.title), ...fields(shape))),
};
const anchor = (title) => title.toLowerCase().replaceAll(" ", "-");
byId("reference").append(
  el("nav", { "aria-label": "Contents" }, ...Object.keys(sections).map((title) => el("a", { href: `#${anchor(title)}` }, title))),
  ...Object.entries(sections).flatMap(([title, cards]) => [el("h2", { id: anchor(title) }, title), ...cards]),
);
byId(location.hash.slice(1))?.scrollIntoView();
