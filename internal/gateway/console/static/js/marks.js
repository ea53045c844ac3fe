// Finds and marks the words of a search in a text.
import { h } from "./dom.js";
import { clip } from "./text.js";

/** Returns patterns for a query's words, the longest first. Search goes by stems, so an ending does not count. */
export function wordsOf(query) {
  const all = (query.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).sort((a, b) => b.length - a.length);
  const telling = all.filter((word) => word.length > 3);
  return (telling.length ? telling : all).map((word) => word.replace(/(?<=.{4})(ing|ed|es|s)$/i, ""));
}

/** Where the longest of the words that a text has begins, or -1. */
export const placeOf = (text, words) => words.map((word) => text.search(new RegExp(word, "iu"))).find((at) => at >= 0) ?? -1;

/** Returns a text as nodes, with the words marked. The mark at placeOf has the class "best". */
export function marked(text, words) {
  const best = placeOf(text, words);
  if (best < 0) return [text];
  let at = 0;
  return text.split(new RegExp(`(${words.join("|")})`, "iu"), 2001).flatMap((piece, i, pieces) => {
    const start = at;
    at += piece.length;
    if (i === pieces.length - 1) return text.slice(start);
    return i % 2 ? h("mark", { class: start === best && "best" }, piece) : piece;
  });
}

/** Returns the part of a text around the words, as nodes. */
export function snippet(text, words) {
  const from = Math.max(0, placeOf(text, words) - 30);
  return marked((from ? "…" : "") + clip(text.slice(from).toWellFormed(), 300), words);
}
