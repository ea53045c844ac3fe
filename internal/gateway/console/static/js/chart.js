// The context's tokens against the whole history's, each summed up to every message.
// Where the context's line is flat, messages are left out.
import { $, h, setText, svg } from "./dom.js";
import { count, number } from "./text.js";

const [width, height, mostPoints] = [600, 200, 300];

export function showChart(record) {
  const figure = $("#chart");
  record.on("change", () => {
    const context = record.context?.echo;
    const history = record.described?.tokens.history;
    const saved = context && history ? Math.floor(100 * (1 - context.tokens / history)) : 0;
    setText($("#tokens strong"), context ? count(context.tokens, "token") : "");
    setText($("#tokens span"), saved > 0 ? `${saved}% fewer than the history` : "");
    const points = context && history ? series(record) : [];
    figure.replaceChildren(...(points.length > 1 ? draw(points, record.outline) : []));
  });
}

function series({ described, context, outline }) {
  const sent = new Map();
  let at = 1; // what Echo wrote itself counts at the message before it
  for (const message of context.echo.messages) {
    at = message.n ?? at;
    sent.set(at, (sent.get(at) ?? 0) + message.tokens);
  }
  // Backwards from the totals, since the oldest messages' sizes may be unknown.
  const point = { n: described.messages, history: described.tokens.history, context: context.echo.tokens };
  const every = Math.ceil((point.n - outline.first + 1) / mostPoints);
  const points = [];
  for (; point.n >= outline.first; point.n--) {
    if ((described.messages - point.n) % every === 0) points.push({ ...point });
    point.history = Math.max(0, point.history - (outline.tokens[point.n - outline.first] ?? 0));
    point.context -= sent.get(point.n) ?? 0;
  }
  return [point, ...points.reverse()];
}

function draw(points, outline) {
  const [first, last] = [points[0], points.at(-1)];
  const top = Math.max(last.history, last.context);
  const x = (n) => (width * (Math.max(n, first.n) - first.n)) / (last.n - first.n);
  const area = (key) => {
    const line = points.map((p) => `${x(p.n).toFixed(1)},${(height * (1 - p[key] / top)).toFixed(1)}`).join(" ");
    return svg("g", { class: key }, svg("polygon", { points: `0,${height} ${line} ${width},${height}` }), svg("polyline", { points: line }));
  };
  const bands = outline.bands.map((band, i) => {
    const [start, end] = [x(band.n - 1), x((outline.bands[i + 1]?.n ?? last.n + 1) - 1)];
    return band.label && end > start ? svg("rect", { "data-colour": band.colour, x: start, y: height + 8, width: end - start, height: 8 }, svg("title", {}, band.label)) : null;
  });
  const cuts = outline.compactions.filter(({ through }) => through > first.n).map(({ through }) =>
    svg("line", { x1: x(through), x2: x(through), y1: 0, y2: height }, svg("title", {}, `Compacted after message ${through}`)));
  const label = `Up to message ${last.n}, the history has ${last.history} tokens and the context ${last.context}.`;
  return [
    h("figcaption", {},
      h("span", { class: "key history" }, "Whole history ", h("b", {}, number(last.history))),
      h("span", { class: "key context" }, "Context ", h("b", {}, number(last.context)))),
    svg("svg", { viewBox: `0 0 ${width} ${height + 16}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, area("history"), area("context"), cuts, bands),
    h("div", { class: "axis" }, h("span", {}, number(first.n + 1)), h("span", {}, "tokens, summed up to each message"), h("span", {}, number(last.n))),
  ];
}
