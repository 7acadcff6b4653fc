const WORDS = {
  en: {
    other: "中文", article: "Article", maxChars: "Most characters", minTokens: "Fewest tokens", maxTokens: "Most tokens",
    candidates: "Candidates", key: "API key", submit: "Summarize", ranked: "Candidates, best first",
    copied: "What the chosen candidate copies from the article", unsupported: "Not in the article: ",
    truncated: "The article was too long, so the model read only part of it.",
    unfinished: "The best candidate was cut short. Allow it more tokens.",
    working: "Summarizing…", empty: "No summary: the article is blank, or the lengths leave no way to end one.",
    needKey: "Enter this server's API key.", busy: "The server is busy. Try again in a moment.",
    unreachable: "The server does not answer.", refused: "The server refused: ",
  },
  zh: {
    other: "English", article: "文章", maxChars: "最多字数", minTokens: "最少词元数", maxTokens: "最多词元数",
    candidates: "候选数", key: "API 密钥", submit: "生成摘要", ranked: "候选摘要（最优在前）",
    copied: "所选摘要取自原文的部分", unsupported: "原文中没有：",
    truncated: "文章过长，模型只读取了一部分。",
    unfinished: "最优摘要被截断，请增加最多词元数。",
    working: "正在生成…", empty: "没有摘要：文章为空，或长度限制过严。",
    needKey: "请输入此服务的 API 密钥。", busy: "服务繁忙，请稍后再试。",
    unreachable: "无法连接服务。", refused: "请求被拒绝：",
  },
};
const USUAL_CANDIDATES = 4;
const byId = (id) => document.getElementById(id);
const numbers = document.querySelectorAll("input[type=number]");
let language = navigator.language.startsWith("zh") ? "zh" : "en";

// Strings only ever become text nodes, so no article or summary is read as HTML.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function word(name) {
  const node = element("span", WORDS[language][name]);
  node.dataset.word = name;
  return node;
}

function translate() {
  document.documentElement.lang = language;
  byId("language").textContent = WORDS[language].other;
  for (const node of document.querySelectorAll("[data-word]")) node.textContent = WORDS[language][node.dataset.word];
}

function marked(text, spans) {
  const points = Array.from(text); // the server counts code points, where a string counts UTF-16 units
  const nodes = [];
  let done = 0;
  for (const [start, end] of spans) {
    nodes.push(points.slice(done, start).join(""), element("mark", points.slice(start, end).join("")));
    done = end;
  }
  return [...nodes, points.slice(done).join("")];
}

function flagged(text, words) {
  if (!words.length) return [text];
  const escaped = [...words].sort((a, b) => b.length - a.length).map((w) => w.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(?<![\\d.])(${escaped.join("|")})(?!\\.?\\d)`)); // 5 is not the 5 of 15
  const note = element("small", word("unsupported"), words.join(", "));
  note.className = "warning";
  return [...parts.map((part, index) => (index % 2 ? element("mark", part) : part)), note];
}

function show(article, summary) {
  const buttons = summary.candidates.map((text, rank) => {
    const { copied, unsupported } = summary.evidence[rank];
    const button = element("button", ...flagged(text, unsupported));
    button.onclick = () => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === button);
      byId("source").replaceChildren(...marked(article, copied));
    };
    return button;
  });
  byId("candidates").replaceChildren(...buttons.map((button) => element("li", button)));
  byId("truncated").hidden = !summary.truncated;
  byId("unfinished").hidden = summary.finished;
  document.querySelector("main").hidden = !buttons.length;
  buttons[0]?.click();
  say(...(buttons.length ? [] : [word("empty")]));
}

function say(...nodes) {
  byId("status").replaceChildren(...nodes);
}

// The answer's JSON, or null once the status line says why there is none.
async function call(path, body) {
  const key = encodeKey(byId("key").value);
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  try {
    const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    if (response.ok) return await response.json();
    if (response.status === 401) byId("key-field").hidden = false;
    const known = { 401: "needKey", 503: "busy" }[response.status];
    say(...(known ? [word(known)] : [word("refused"), (await response.json()).detail]));
  } catch {
    say(word("unreachable"));
  }
  return null;
}

// A key is ASCII. fetch would throw on other text, where the server should call it wrong.
const encodeKey = (key) => key.trim().replace(/[^!-~]/g, "?");

let settings = null;
async function loadSettings() {
  settings ??= await call("v1/settings");
  if (!settings) return;
  const { defaults, limits } = settings;
  const room = Math.min(limits.limit_beams, Math.floor(limits.limit_beam_tokens / defaults.max_dec_len));
  for (const input of numbers) input.placeholder = defaults[input.id] ?? "";
  byId("num_candidates").value ||= Math.max(defaults.num_candidates, Math.min(USUAL_CANDIDATES, room));
}

document.querySelector("form").onsubmit = async (event) => {
  event.preventDefault();
  byId("submit").disabled = true;
  document.querySelector("main").hidden = true;
  say(word("working"));
  await loadSettings();
  const article = byId("article").value.replace(/\p{Surrogate}/gu, "\uFFFD"); // half of a pair, from a bad paste
  const chosen = [...numbers].filter((input) => input.value).map((input) => [input.id, input.valueAsNumber]);
  const answer = settings && (await call("v1/summarize", { texts: [article], explain: true, ...Object.fromEntries(chosen) }));
  if (answer) show(article, answer.summaries[0]);
  byId("submit").disabled = false;
};
byId("language").onclick = () => {
  language = language === "zh" ? "en" : "zh";
  translate();
};
translate();
loadSettings();
