// One provider request: why it matched nothing, what it did to the cache, and what went each way.

import { button, clock, count, decodeBase64, el, fields, json, pre, section, table, tag } from "./dom.js";

const OUTCOMES = {
  open: "still open",
  client_gone: "the client hung up",
  close: "then the socket was closed",
  reset: "then the connection was reset",
  stall: "then silence",
};

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

const canonical = (value) =>
  JSON.stringify(value, (_, inner) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );

function items(body) {
  if (typeof body?.input === "string") return [{ role: "user", content: body.input }];
  return Array.isArray(body?.input) ? body.input : [];
}

function itemText(item) {
  const value = item?.content ?? item?.arguments ?? item?.input ?? item?.output ?? item?.summary;
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.length) {
    return value.map((part) => (typeof part?.text === "string" ? part.text : json(part))).join("\n");
  }
  return json(item);
}

function itemView(item, index, badge) {
  const names = [item?.role, item?.type === "message" ? null : item?.type, item?.name, item?.call_id];
  const title = names.filter((name) => typeof name === "string").join(" · ");
  const head = el("div", "", el("span", "faint", `input[${index}]`), el("span", "", title), badge);
  return el("div", "item", head, pre(itemText(item)));
}

function mismatchCard(record, append) {
  const { nearest, conditions } = record.mismatch;
  const rows = conditions.map((miss) => [miss.condition, json(miss.expected), json(miss.observed)]);
  const lead = nearest === null ? (rows.length ? "It was refused." : "The script has no steps.") : `Nearest step: ${nearest}`;
  return el(
    "section",
    "card",
    el("h3", "bad", "This request matched no step"),
    el("p", "", lead),
    rows.length > 0 && table(rows, ["Condition", "Expected", "Seen"]),
    record.suggested_step && suggestion(record.suggested_step, append),
  );
}

function suggestion(step, append) {
  const editor = el("textarea", "", json(step));
  editor.rows = editor.value.split("\n").length;
  editor.spellcheck = false;
  editor.ariaLabel = "A step that would match";
  const result = el("span", "");
  result.role = "status";
  const action = (label, done, act) =>
    button(
      "",
      async () => {
        try {
          await act(JSON.stringify(JSON.parse(editor.value)));
          result.replaceChildren(el("span", "good", done));
        } catch (error) {
          result.replaceChildren(el("span", "bad", error.message));
        }
      },
      label,
    );
  const copy = (line) => {
    if (navigator.clipboard) return navigator.clipboard.writeText(`${line}\n`);
    editor.select(); // plain HTTP off loopback has no clipboard API
    return document.execCommand("copy");
  };
  const actions = [action("Copy", "Copied.", copy), action("Append to script", "Appended.", append), result];
  return [el("p", "", "This step would match it:"), editor, el("div", "actions", actions)];
}

function cacheCard(cache) {
  if (cache.previous_dropped) return el("p", "faint", `Request ${cache.previous}, the previous turn, was dropped.`);
  const percent = Math.floor(cache.kept_ratio * 1000) / 10;
  const bytes = `${cache.kept_bytes.toLocaleString("en")} of ${count(cache.previous_bytes, "byte")}`;
  const kept = el("p", "", `It kept ${percent}% of request ${cache.previous}'s prompt (${bytes}).`);
  if (!cache.break) return el("section", "card", el("h3", "good", "The cached prefix is intact"), kept);
  const { path, byte, change, was, now } = cache.break;
  let same = 0;
  while (same < was.length && was[same] === now[same]) same++;
  const marked = (text) => el("span", "", text.slice(0, same), el("mark", "", text.slice(same)));
  const title = el("h3", "warn", `The cached prefix breaks at ${path}, byte ${byte} (${change})`);
  return el("section", "card", title, kept, table([["was", marked(was)], ["now", marked(now)]]));
}

function difference(previous, body) {
  const names = [...new Set([...Object.keys(previous), ...Object.keys(body)])].filter((name) => name !== "input");
  const changed = names.filter((name) => json(previous[name]) !== json(body[name]));
  const shown = (value) => pre(typeof value === "string" ? value : (json(value) ?? "(absent)"));
  const views = changed.flatMap((name) => [
    el("div", "item", el("div", "", name, tag("warn", "was")), shown(previous[name])),
    el("div", "item", el("div", "", name, tag("warn", "now")), shown(body[name])),
  ]);
  const [before, after] = [body.previous_response_id ? [] : items(previous), items(body)];
  let unchanged = 0;
  for (let index = 0; index < Math.max(before.length, after.length); index++) {
    const [old, now] = [before[index], after[index]];
    if (index >= before.length) views.push(itemView(now, index, tag("good", "added")));
    else if (index >= after.length) views.push(itemView(old, index, tag("bad", "removed")));
    else if (canonical(old) === canonical(now)) unchanged++;
    else views.push(itemView(old, index, tag("warn", "was")), itemView(now, index, tag("warn", "now")));
  }
  return [el("p", "faint", `${count(unchanged, "item")} unchanged.`), ...views];
}

function framesView({ frames, outcome, bytes_not_shown: hidden }) {
  return [
    pre(frames.join("")),
    hidden > 0 && el("p", "faint", `${count(hidden, "more byte")} not shown.`),
    OUTCOMES[outcome] && el("p", "warn", OUTCOMES[outcome]),
  ];
}

export function requestView(record, previous, append) {
  const { body, response } = record;
  const { input: _, ...others } = isObject(body) ? body : { body };
  const facts = [clock(record.time_ms), `POST ${record.path}`, `HTTP ${record.status}`, record.step && `step ${record.step}`];
  return [
    el("h2", "", `Request ${record.index} · ${record.role}, turn ${record.turn ?? "unknown"}`),
    el("p", "faint", facts.filter(Boolean).join(" · ")),
    record.mismatch && mismatchCard(record, append),
    record.cache && cacheCard(record.cache),
    previous && section(`Difference from request ${previous.index}`, () => difference(previous.body, body), true),
    section(`Items (${items(body).length})`, () => items(body).map((item, index) => itemView(item, index)), !previous),
    section("Other fields", () => fields(others)),
    section("Headers", () => fields(record.headers)),
    section("Raw bytes", () => pre(decodeBase64(record.body_raw_b64))),
    section(`Frames sent (${response.frames.length})`, () => framesView(response)),
  ].filter(Boolean);
}
