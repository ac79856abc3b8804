// Building blocks. Everything from a request enters the page as a text node, never as markup.

const SHOWN_CHARS = 20_000;

export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child || child === 0) node.append(child);
  return node;
}

export function button(className, onClick, ...children) {
  const node = el("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

export const json = (value) => JSON.stringify(value, null, 2);
export const tag = (tone, text) => el("span", `tag ${tone}`, text);
export const clock = (ms) => new Date(ms).toLocaleTimeString([], { hour12: false });
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function pre(text) {
  const node = el("pre", "", text.slice(0, SHOWN_CHARS));
  if (text.length > SHOWN_CHARS) {
    node.append("\n", button("", () => node.replaceChildren(text), `Show all ${count(text.length, "character")}`));
  }
  return node;
}

export function table(rows, head) {
  const line = (kind, cells) => el("tr", "", cells.map((cell) => el(kind, "", cell)));
  return el("table", "", head && line("th", head), rows.map((cells) => line("td", cells)));
}

export const fields = (object) =>
  table(Object.entries(object).map(([name, value]) => [name, typeof value === "string" ? value : json(value)]));

// Its content is made when it is first opened, since a request may have megabytes.
export function section(title, content, open = false) {
  const node = el("details", "", el("summary", "", title));
  const fill = () => node.open && node.childElementCount === 1 && node.append(el("div", "", content()));
  node.addEventListener("toggle", fill);
  node.open = open;
  fill();
  return node;
}

export function decodeBase64(text) {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(binary, (c) => c.charCodeAt(0)));
}
