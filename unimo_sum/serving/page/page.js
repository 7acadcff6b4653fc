// The form, and its calls to the server.
import { byId, say, setLanguage, show } from "./view.js";

const TIMEOUT_SECONDS = 120;
const PHRASES_OF_STATUS = { 403: "foreignHost", 408: "unreachable", 413: "tooLarge", 422: "badSettings", 429: "busy", 503: "busy" };
const LIMITS_WITH_PHRASES = ["limit_text_chars", "limit_required_chars", "limit_beams", "limit_beam_tokens"];
const form = document.querySelector("form");
const fields = [...form.querySelectorAll("[name]")]; // all but the key, which is never stored
const numbers = fields.filter((field) => field.type === "number");
let settings = null; // the server's defaults and limits
let shown = null; // the body of the request whose result is on the page

// Why there is no result: the name of a phrase, and its values.
class Failure {
  constructor(phrase, values) {
    Object.assign(this, { phrase, values });
  }
}

async function call(path, signal, body) {
  // A key is ASCII. fetch would throw on other text, where the server should call it wrong.
  const key = byId("key").value.trim().replace(/[^!-~]/g, "?");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.ok) return response.json();
  if (response.status === 401) {
    byId("key-field").hidden = false;
    byId("key").focus();
    throw new Failure(key ? "wrongKey" : "needKey");
  }
  const { limit } = await response.json().catch(() => ({})); // a proxy's error is not JSON
  if (LIMITS_WITH_PHRASES.includes(limit)) throw new Failure(limit, { limit: settings.limits[limit] });
  throw new Failure(PHRASES_OF_STATUS[response.status] ?? "failed");
}

function explain(error) {
  if (error instanceof Failure) say(error.phrase, error.values, error.phrase !== "cancelled");
  else say("unreachable");
}

// Before each request too, as the server may have been restarted with other limits.
async function loadSettings(signal) {
  const isFirst = !settings;
  settings = await call("v1/settings", signal);
  const { defaults, limits } = settings;
  for (const field of fields) field.placeholder = [defaults[field.name] ?? []].flat().join(", ");
  byId("min_dec_len").max = byId("max_dec_len").max = limits.limit_dec_len;
  byId("num_candidates").max = limits.limit_beams;
  if (isFirst) byId("num_candidates").value ||= settings.page.num_candidates;
}

// An empty field is left out, so that the server's default holds.
function requestBody() {
  const text = (id) => byId(id).value.replace(/\p{Surrogate}/gu, "\uFFFD"); // half of a pair, from a bad paste
  const body = { texts: [text("article")], explain: true };
  if (text("prefix").trim()) body.prefix = text("prefix").trimStart();
  if (text("keywords").trim()) body.keywords = text("keywords"); // the server splits them
  for (const input of numbers) if (input.value) body[input.name] = input.valueAsNumber;
  return JSON.stringify(body);
}

async function summarize(signal) {
  await loadSettings(signal);
  if (!byId("article").value.trim()) throw new Failure("blank");
  const wrong = numbers.find((input) => !input.validity.valid);
  if (wrong) throw new Failure("outOfRange", { field: wrong.name, min: wrong.min, max: wrong.max });
  const body = requestBody();
  const answer = await call("v1/summarize", signal, body);
  shown = body;
  markIfOutdated(); // the form may have changed meanwhile
  show(answer.summaries[0]);
}

function markIfOutdated() {
  document.querySelector("main").classList.toggle("outdated", requestBody() !== shown);
}

// Not `disabled`, which would drop the focus, so that Tab skipped Cancel.
function setWorking(working) {
  byId("submit").ariaDisabled = working;
  if (!working && document.activeElement === byId("cancel")) byId("submit").focus();
  byId("cancel").hidden = !working;
}

// Storage can be full or forbidden, and the page works without it.
function remember() {
  try {
    sessionStorage.language = document.documentElement.lang;
    for (const field of fields) sessionStorage[field.name] = field.value;
  } catch {}
}

function recall(name) {
  try {
    return sessionStorage[name];
  } catch {}
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (byId("submit").ariaDisabled === "true") return;
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(new Failure("timeout", { seconds: TIMEOUT_SECONDS })), TIMEOUT_SECONDS * 1000);
  byId("cancel").onclick = () => request.abort(new Failure("cancelled"));
  setWorking(true);
  say("working", {}, false);
  await summarize(request.signal).catch((error) => explain(request.signal.reason ?? error));
  clearTimeout(timer);
  setWorking(false);
};
form.oninput = () => {
  markIfOutdated();
  remember();
};
byId("language").onclick = () => {
  setLanguage(document.documentElement.lang === "zh" ? "en" : "zh");
  remember();
};

for (const field of fields) field.value = recall(field.name) ?? "";
setLanguage(recall("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en"));
loadSettings().catch(explain);
