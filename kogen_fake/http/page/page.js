// The inspector's state: it follows the session's status, and fetches what the open tab lacks.

import { button, clock, count, el, json, pre, tag } from "./dom.js";
import { oauthView } from "./oauth.js";
import { requestView } from "./request.js";

const LISTED = 500; // the newest records, or the first steps
const $ = (id) => document.getElementById(id);
const state = { tab: "requests", selected: null, status: null, requests: [], oauth: [], script: [], remaining: [] };

async function api(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  $("sign-in").hidden = response.status !== 401;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

const get = async (path) => (await api(path)).json();
const append = (line) => api("append", { method: "POST", body: line });

function report(error) {
  $("problem").hidden = !error;
  $("problem").textContent = error?.message ?? "";
}

async function select(key, view) {
  state.selected = key;
  drawList();
  const nodes = await view().catch((error) => [el("p", "bad", error.message)]);
  if (state.selected !== key) return;
  $("detail").replaceChildren(...nodes);
  $("detail").scrollTop = 0;
}

function row(key, view, ...children) {
  const node = button("row", () => select(key, view), ...children);
  node.dataset.key = key;
  node.ariaCurrent = String(state.selected === key);
  return node;
}

async function showRequest(index) {
  const record = await get(`requests/${index}`);
  const previous = record.cache && (await get(`requests/${record.cache.previous}`).catch(() => null));
  return requestView(record, previous, append);
}

const requestRow = (record) =>
  row(
    `request-${record.index}`,
    () => showRequest(record.index),
    el("span", "faint", `#${record.index}`),
    el("span", "grow", `turn ${record.turn ?? "?"}`, record.step && ` → ${record.step}`),
    !record.prefix_intact && tag("warn", "cache break"),
    record.mismatch ? tag("bad", "unmatched") : record.status !== 200 && tag("warn", record.status),
    el("span", "faint", clock(record.time_ms)),
  );

function stepRow({ step, uses }, index) {
  const standing = state.remaining.includes(step.id) ? tag("warn", "remaining") : null;
  const view = async () => [el("h2", "", `Step ${step.id}`), pre(json(step))];
  return row(`step-${index}`, view, el("span", "grow", step.id), standing, el("span", "faint", count(uses, "use")));
}

const oauthRow = (record) =>
  row(
    `oauth-${record.index}`,
    async () => oauthView(record),
    el("span", "grow", record.kind),
    record.status >= 400 && tag("bad", record.response.error ?? record.status),
    el("span", "faint", clock(record.time_ms)),
  );

const TABS = {
  requests: {
    empty: "No requests yet.",
    total: () => state.status.requests,
    shown: () => state.requests.length,
    rows: () =>
      [...Map.groupBy(state.requests, (record) => record.conversation)].flatMap(([first, records]) => [
        el("h2", "", `Conversation from #${first} · ${records[0].role}`),
        ...records.map(requestRow),
      ]),
  },
  script: {
    empty: "The script has no steps.",
    total: () => state.script.length,
    shown: () => Math.min(state.script.length, LISTED),
    rows: () => state.script.slice(0, LISTED).map(stepRow),
  },
  oauth: {
    empty: "No OAuth requests yet.",
    total: () => state.status.oauth_requests,
    shown: () => state.oauth.length,
    rows: () => state.oauth.map(oauthRow),
  },
};

function drawList() {
  const [tab, list] = [TABS[state.tab], $("list")];
  const focused = document.activeElement?.dataset.key;
  const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 4;
  const note = tab.total() === 0 ? tab.empty : tab.shown() < tab.total() && `Showing ${tab.shown()} of ${tab.total()}.`;
  list.replaceChildren(...(note ? [el("p", "faint", note)] : []), ...tab.rows());
  if (focused) list.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  if (atEnd && state.tab !== "script") list.scrollTop = list.scrollHeight;
}

function drawCounts() {
  const { requests, unmatched, dropped, oauth_dropped: oauthDropped } = state.status;
  const lost = dropped + oauthDropped;
  const counts = [
    el("span", "", count(requests, "request")),
    unmatched > 0 && el("span", "bad", `${unmatched} unmatched`),
    el("span", "", `${count(state.remaining.length, "step")} remaining`),
    lost > 0 && el("span", "warn", `${count(lost, "old record")} dropped from the full journal`),
  ];
  $("counts").replaceChildren(...counts.filter(Boolean));
}

async function extended(known, path, total) {
  const next = (known.at(-1)?.index ?? -1) + 1;
  if (next >= total) return known;
  return [...known, ...(await get(`${path}limit=${LISTED}&since=${Math.max(next, total - LISTED)}`))].slice(-LISTED);
}

async function refresh(status, startAgain) {
  if (startAgain) {
    Object.assign(state, { selected: null, requests: [], oauth: [] });
    $("detail").replaceChildren(el("p", "faint", `Point a client at ${new URL("../v1", location.href)}`));
  }
  [state.requests, state.oauth, state.remaining, state.script] = await Promise.all([
    extended(state.requests, "requests?view=summary&", status.requests),
    extended(state.oauth, "oauth?", status.oauth_requests),
    get("remaining"),
    state.tab === "script" ? get("script") : state.script,
  ]);
  state.status = status;
  drawCounts();
  drawList();
  const newest = state.requests.at(-1);
  if (newest && state.selected === null) await select(`request-${newest.index}`, () => showRequest(newest.index));
}

async function follow() {
  const reader = (await api("status?follow=true")).body.pipeThrough(new TextDecoderStream()).getReader();
  report(null);
  $("connection").replaceChildren(el("span", "good", "● live"));
  let [pending, clears] = ["", null];
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (pending + read.value).split("\n");
    pending = lines.pop();
    if (!lines.length) continue;
    const status = JSON.parse(lines.at(-1));
    await refresh(status, status.clears !== clears).catch(report);
    clears = status.clears;
  }
}

function takeToken() {
  // In the fragment, it reaches no server log; out of the address bar, no screenshot.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}

for (const tab of $("tabs").children) {
  tab.addEventListener("click", async () => {
    state.tab = tab.dataset.tab;
    for (const each of $("tabs").children) each.ariaPressed = String(each === tab);
    if (state.tab === "script") state.script = await get("script").catch(() => []);
    if (state.status) drawList();
  });
}
$("clear").addEventListener("click", () => api("requests", { method: "DELETE" }).catch(report));
$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
});
addEventListener("hashchange", takeToken);
takeToken();

for (;;) {
  await follow().catch(report);
  $("connection").replaceChildren(el("span", "bad", "disconnected"));
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
