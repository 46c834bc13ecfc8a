// Calls to `newsprism review`. Its key comes in the address's fragment, which no request carries.
import { byId } from "./dom.js";

// Local storage belongs to this port, and lets a tab that was left open follow a restart.
function adoptKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return false;
  localStorage.setItem("key", key);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}
adoptKey();
addEventListener("hashchange", () => adoptKey() && location.reload());

export async function post(route, body) {
  const response = await fetch(`api/${route}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${localStorage.getItem("key")}` },
    body: JSON.stringify(body),
  }).catch(() => { throw new Error("the desk does not answer. Is `newsprism review` still running?"); });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "the desk failed. Its terminal has the cause.");
}

export const ask = async (route, body = {}) => (await post(route, body)).json();

// The key in the address may have been good for this one call.
export async function signIn() {
  const about = await ask("about");
  localStorage.setItem("key", about.key);
  return about;
}

// The message stays until it is dismissed.
export function complain(what, error) {
  byId("trouble").hidden = false;
  byId("error").textContent = `${what}: ${error.message}`;
}
byId("dismiss").addEventListener("click", () => { byId("trouble").hidden = true; });
