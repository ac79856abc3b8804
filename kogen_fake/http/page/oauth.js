// One OAuth exchange, with its tokens decoded.

import { clock, decodeBase64, el, fields, json, pre, section } from "./dom.js";

function decodedTokens(values) {
  return Object.entries(values).flatMap(([name, value]) => {
    try {
      const [header, claims] = value.split(".", 2).map((part) => JSON.parse(decodeBase64(part)));
      return claims ? [section(`Decoded ${name}`, () => pre(json({ header, claims })), true)] : [];
    } catch {
      return []; // not a JWT
    }
  });
}

export function oauthView(record) {
  return [
    el("h2", "", record.kind),
    el("p", "faint", `${clock(record.time_ms)} · HTTP ${record.status}`),
    section("Parameters", () => fields(record.params), true),
    ...decodedTokens({ ...record.params, ...record.response }),
    section("Answer", () => fields(record.response), true),
    section("Headers", () => fields(record.headers)),
  ];
}
