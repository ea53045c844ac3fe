// The controls of each component. Each returns {controls, value(pressed button), submit}, where
// submit labels a button for those whose controls do not answer by themselves. A form also has
// blame(problem), which shows what it can of that at its fields, and returns the rest.
import { h } from "./dom.js";
import { checkboxes, field, json } from "./fields.js";
import { plain } from "./text.js";

const oneOf = (kind, items, show, key) => ({
  controls: h("div", { class: kind }, items.map((item, i) => h("button", { value: i }, show(item)))),
  value: (pressed) => items[pressed.value][key],
});

export const components = {
  pills: ({ input }) => oneOf("pills", input.options, (option) => plain(option.label ?? option.value), "value"),

  doctor_list: ({ input }) => oneOf("cards", input.doctors, doctor, "id"),

  multi({ input }) {
    const { control, value } = checkboxes(input.options);
    return { controls: control, value, submit: "Send" };
  },

  otp({ input: { length } }) {
    const code = h("input", {
      class: "otp", "aria-label": `Code of ${length} digits`, inputmode: "numeric", autocomplete: "one-time-code",
      required: true, pattern: `[0-9]{${length}}`, title: `${length} digits`, placeholder: "·".repeat(length), size: length,
      // A code is often pasted with a space or a dash in it.
      oninput: () => (code.value = code.value.normalize("NFKC").replace(/\D/g, "").slice(0, length)),
    });
    return { controls: code, value: () => code.value, submit: "Send" };
  },

  form(question) {
    const { properties, required = [] } = question.schema;
    if (!properties) return unknown(question);
    const fields = Object.entries(properties).map(([name, schema]) => [name, field(name, schema, required.includes(name), question.secret)]);
    return {
      controls: h("div", { class: "fields" }, fields.map(([, f]) => f.element)),
      value: () => Object.fromEntries(fields.map(([name, f]) => [name, f.value()])),
      blame(problem) {
        let parts = problem.split(/; (?=at '|missing propert)/).filter(Boolean);
        for (const [name, f] of fields) {
          const at = `at '/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
          const own = parts.filter((part) => part.startsWith(`${at}'`) || part.startsWith(`${at}/`));
          f.blame(own.map((part) => part.slice(part.indexOf("': ", at.length) + 3)).join("; "));
          parts = parts.filter((part) => !own.includes(part));
        }
        return parts.join("; ");
      },
      submit: "Send",
    };
  },

  url({ input: { url } }) {
    // The whole address is shown, since a model or a tool chose it.
    const link = h("a", { href: /^https?:\/\//i.test(url) && url, target: "_blank", rel: "noopener noreferrer" }, url);
    return { controls: h("p", { class: "text" }, link), submit: "Done" };
  },
};

/** An application's own component is answered in JSON. */
export function unknown({ component, input, schema }) {
  const { control, value } = json("The answer");
  const shown = h("pre", {}, JSON.stringify({ component, input, schema }, null, 2));
  return { controls: h("div", { class: "fields" }, shown, h("label", { class: "field" }, "The answer, as JSON", control)), value, submit: "Send" };
}

function doctor({ id, name, specialty, ...more }) {
  const detail = (value) => (Array.isArray(value) ? value.map(plain).join(", ") : plain(value));
  return [
    h("b", {}, plain(name || id)),
    h("span", {}, plain(specialty)),
    ...Object.entries(more).map(([key, value]) => h("span", { class: "note" }, `${key.replaceAll("_", " ")}: ${detail(value)}`)),
  ];
}
