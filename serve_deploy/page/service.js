// Calls to the API, with its errors in an editor's words.
import { byId, counted, number } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

export const offers = (route) => `/v1/${route}` in api.paths;
export const needsKey = "security" in api.paths["/v1/quota"].get;

export class Problem extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;  // the id of the control to mend, if there is one
  }
}

function inTime(seconds) {
  if (seconds < 90) return `in ${counted(seconds, "second")}`;
  if (seconds < 5400) return `in ${counted(Math.ceil(seconds / 60), "minute")}`;
  return `in about ${counted(Math.round(seconds / 3600), "hour")}`;
}

async function explain(response) {
  const { error } = await response.json().catch(() => ({}));
  const when = inTime(Number(response.headers.get("Retry-After")) || 1);
  const limits = async () => (await call("models")).answer.limits;
  switch (error?.code) {
    case "missing_key":
      return new Problem("This server needs an API key. Ask the person who runs it for one.", "key");
    case "invalid_key":
      return new Problem("This key is wrong, or has been withdrawn. Check that you pasted all of it.", "key");
    case "article_too_long":
    case "body_too_large":
      return new Problem(`The article is too long. Cut it to ${number((await limits()).max_characters)} characters.`, "body");
    case "too_many_comments":
      return new Problem(`This server writes up to ${counted((await limits()).max_comments, "draft")} at a time.`, "count");
    case "never_fits_quota":
      return new Problem("This needs more than your key's whole allowance. Ask for fewer drafts, or shorten the article.", "count");
    case "over_quota":
      return new Problem(`Your key's allowance is used up for now. Try again ${when}.`);
    case "article_failed":
      return new Problem("The models could not read this article. Try another.", "body");
    case "invalid_request":
      return error.field === "topics"
        ? new Problem("This server no longer has those topics. Reload the page.")
        : new Problem("The article has no text, or has damaged characters. Paste it again.", "body");
    case "timed_out":
      return new Problem("That took too long. Try again, or ask for fewer drafts.");
    case "llm_unavailable":
      return new Problem(`The model that writes the drafts is not answering. Try again ${when}.`);
  }
  if ([429, 503].includes(response.status)) return new Problem(`The server is busy. Try again ${when}.`);
  const reference = error?.request_id ?? response.status;
  return new Problem(`The server failed. Tell the person who runs it, and quote ${reference}.`);
}

// Without a `body`, a GET.
export async function call(route, body) {
  const key = byId("key").value.trim();
  if (/[^!-~]/.test(key)) throw new Problem("That is not a key: it has spaces or unusual characters.", "key");
  const response = await fetch(`v1/${route}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify(body),
  }).catch(() => { throw new Problem("The server did not answer. Is it still running?"); });
  if (!response.ok) throw await explain(response);
  const left = response.headers.get("X-Quota-Remaining-Day");
  return { answer: await response.json(), allowance: left ? ` Your key has ${counted(Number(left), "unit")} left today.` : "" };
}
