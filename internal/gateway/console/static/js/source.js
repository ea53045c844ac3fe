// Where a memory, or a find in another record, is from.
import { h } from "./dom.js";
import { clip, number } from "./text.js";

export const sourceLink = ({ record, title, n, time }) =>
  h("a", { href: `#/${record}/${n}`, title: record }, h("bdi", {}, clip(title || record, 60)), `, message ${number(n)}, ${new Date(time).toLocaleDateString()}`);
