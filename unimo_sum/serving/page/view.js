// What the page shows. Strings only ever become text nodes, so no article or summary is read as HTML.
import { WORDS } from "./words.js";

const CONTEXT_PIXELS = 40; // of the article, above what is lit

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A phrase that follows the page's language. A value that is itself the name of a phrase goes in `field`.
function word(name, values = {}) {
  const node = element("span", {});
  Object.assign(node.dataset, values, { word: name });
  return translated(node);
}

function translated(node) {
  const words = WORDS[document.documentElement.lang];
  const values = { ...node.dataset, field: words[node.dataset.field] };
  node.textContent = (words[values.word] ?? values.word).replace(/\{(\w+)\}/g, (_, name) => values[name]);
  return node;
}

export function setLanguage(language) {
  document.documentElement.lang = language;
  document.querySelectorAll("[data-word]").forEach(translated);
}

export function say(name, values, isWarning = true) {
  byId("status").replaceChildren(name ? word(name, values) : "");
  byId("status").className = isWarning ? "warning" : "";
  byId("status").scrollIntoView({ block: "nearest" });
}

function sourceNodes({ text, unread }, copied) {
  const points = Array.from(text); // the server counts code points, where a string counts UTF-16 units
  const spans = [...copied.map((span) => [...span, "mark", {}]), ...unread.map((span) => [...span, "span", { className: "unread" }])];
  const nodes = [];
  let done = 0;
  for (const [start, end, tag, properties] of spans.sort(([a], [b]) => a - b)) {
    nodes.push(points.slice(done, start).join(""), element(tag, properties, points.slice(start, end).join("")));
    done = end;
  }
  return [...nodes, points.slice(done).join("")];
}

// 5 is not the 5 of 15 or of 5.2, nor AI the end of OpenAI; but 11月 may stand right before 18日.
const WHOLE = String.raw`(?!(?<=\p{Nd}\.?)\p{Nd}|(?<=\p{Nd})\.\p{Nd}|(?<=\p{sc=Latin})\p{sc=Latin})`;

function headlineNodes(text, unsupported) {
  if (!unsupported.length) return [text];
  const escaped = [...unsupported].sort((a, b) => b.length - a.length).map((w) => w.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`${WHOLE}(${escaped.join("|")})${WHOLE}`, "u"));
  return parts.map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

// navigator.clipboard does not exist on a page that another machine serves over plain HTTP.
function copy(headline, button) {
  getSelection().selectAllChildren(headline);
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", headline.textContent); // without the marks' colours
    event.preventDefault();
  };
  const copied = document.execCommand("copy");
  document.oncopy = null;
  if (!copied) return say("copyByHand");
  for (const each of document.querySelectorAll("#candidates button")) each.replaceChildren(word(each === button ? "copied" : "copy"));
}

// The article scrolls in a box of its own, so that a long one stays beside the candidates.
function light(source, copied) {
  const box = byId("source");
  box.replaceChildren(...sourceNodes(source, copied));
  const marks = [...box.querySelectorAll("mark")];
  const [longest] = [...marks].sort((a, b) => b.textContent.length - a.textContent.length);
  const both = longest && longest.offsetTop + longest.offsetHeight - marks[0].offsetTop < box.clientHeight - CONTEXT_PIXELS;
  box.scrollTop = ((both ? marks[0] : longest)?.offsetTop ?? 0) - CONTEXT_PIXELS;
  return longest;
}

function amountRead({ text, unread }) {
  const total = Array.from(text).length;
  const read = unread.reduce((left, [start, end]) => left - (end - start), total);
  const isOpening = unread.length === 1 && unread[0][1] === total;
  return word(isOpening ? "readOpening" : "readParts", { read: read.toLocaleString("en"), total: total.toLocaleString("en") });
}

function noteOn({ keywords }, note) {
  const missing = Object.keys(keywords).filter((keyword) => !keywords[keyword]);
  const holdsSome = missing.length > 0 && missing.length < Object.keys(keywords).length;
  return note === "keywords do not fit" && holdsSome ? word("someKeywords", { words: missing.join(", ") }) : word(note);
}

function candidate(text, { copied_from_source, unsupported }, source) {
  const radio = element("input", { type: "radio", name: "candidate", ariaLabel: text });
  const headline = element("p", { className: "headline" }, ...headlineNodes(text, unsupported));
  const button = element("button", { onclick: () => copy(headline, button) }, word("copy"));
  const item = element("li", {}, radio, headline, button);
  if (unsupported.length) item.append(element("small", { className: "warning" }, word("unsupported", { words: unsupported.join(", ") })));
  item.onclick = (event) => {
    radio.checked = true;
    const lit = light(source, copied_from_source);
    if (!event.composedPath().includes(button)) lit?.scrollIntoView({ block: "nearest" });
  };
  return item;
}

export function show({ candidates, evidence, source, notes, truncated, finished }) {
  document.querySelector("main").hidden = !candidates.length;
  if (!candidates.length) return say(notes.find((note) => note !== "short source") ?? "empty");
  const warnings = [...notes.map((note) => noteOn(evidence[0], note)), ...(truncated ? [amountRead(source)] : []), ...(finished ? [] : [word("unfinished")])];
  byId("notes").replaceChildren(...warnings.map((warning) => element("li", {}, warning)));
  byId("candidates").replaceChildren(...candidates.map((text, rank) => candidate(text, evidence[rank], source)));
  byId("candidates").querySelector("input").checked = true;
  light(source, evidence[0].copied_from_source);
  say(null);
  byId("headlines").scrollIntoView({ block: "nearest" });
}
