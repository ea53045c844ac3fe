// Controls for the properties of a JSON Schema. The browser checks what it can, and Echo the rest.
// A value of undefined leaves the property out.
import { h } from "./dom.js";
import { parse, plain } from "./text.js";

const inputTypes = new Map([["email", "email"], ["uri", "url"], ["date", "date"], ["date-time", "datetime-local"], ["password", "password"]]);

/**
 * Returns {element, value(), blame(problem)}. The control has no name attribute, since a form takes
 * each name for a property of its own, which would hide its focus() or remove().
 */
export function field(name, schema, required, secret) {
  const title = plain(schema.title ?? name);
  const { control, value } = controlOf(title, schema, required, secret);
  const label = h("span", {}, title, !required && h("span", { class: "note" }, " (optional)"));
  const help = schema.description && h("span", { class: "note" }, plain(schema.description));
  const error = h("span", { class: "error", role: "alert" });
  const element = control.tagName === "DIV" ? h("div", { class: "field", role: "group", "aria-label": title }, label, control, help, error)
    : control.type === "checkbox" ? h("label", { class: "field check" }, control, label, help, error)
    : h("label", { class: "field" }, label, control, help, error);
  control.dataset.name = name;
  function blame(problem) {
    error.textContent = problem;
    control.ariaInvalid = problem ? "true" : null;
  }
  return { element, value, blame };
}

function controlOf(title, schema, required, secret) {
  const type = [schema.type].flat().find((t) => t !== "null");
  if (choicesOf(schema)) return select(choicesOf(schema), schema.default, required);
  if (type === "array" && choicesOf(schema.items)) return checkboxes(choicesOf(schema.items), schema.default, required);
  if (type === "boolean") {
    const control = h("input", { type: "checkbox", checked: schema.default === true });
    return { control, value: () => control.checked };
  }
  if (type === "number" || type === "integer") {
    const control = h("input", {
      type: "number", required, step: type === "integer" ? 1 : "any", min: plain(schema.minimum), max: plain(schema.maximum), value: plain(schema.default),
    });
    const exact = () => (/^-?[1-9]\d*$/.test(control.value) ? parse(control.value) : control.valueAsNumber);
    return { control, value: () => (control.value ? exact() : undefined) };
  }
  if (type === "string") {
    const control = h("input", {
      type: inputTypes.get(schema.format) ?? (secret ? "password" : "text"), required, autocomplete: "off",
      minlength: schema.minLength, maxlength: schema.maxLength, value: schema.default,
    });
    return { control, value: () => (control.value && schema.format === "date-time" ? new Date(control.value).toISOString() : control.value || undefined) };
  }
  return json(title, required);
}

function choicesOf(schema = {}) {
  const titled = schema.oneOf ?? schema.anyOf;
  if (titled?.every((choice) => choice.const !== undefined)) return titled.map((choice) => ({ label: choice.title, value: choice.const }));
  return schema.enum?.map((value, i) => ({ label: schema.enumNames?.[i], value }));
}

function select(choices, preset, required) {
  const control = h("select", { required }, h("option", { value: "" }, "Choose"),
    choices.map(({ label, value }, i) => h("option", { value: i, selected: value === preset }, plain(label ?? value))));
  return { control, value: () => choices[control.value]?.value };
}

export function checkboxes(choices, preset, required = true) {
  const boxes = choices.map(({ value }) => h("input", { type: "checkbox", checked: Array.isArray(preset) && preset.includes(value) }));
  return {
    control: h("div", { class: "pills" }, choices.map(({ label, value }, i) => h("label", { class: "button" }, boxes[i], plain(label ?? value)))),
    value() {
      const chosen = choices.filter((_, i) => boxes[i].checked).map(({ value }) => value);
      return chosen.length || required ? chosen : undefined;
    },
  };
}

export function json(title, required = false) {
  const control = h("textarea", { class: "code", rows: 2, required, placeholder: "JSON", spellcheck: "false" });
  return {
    control,
    value() {
      try {
        return control.value.trim() ? parse(control.value) : undefined;
      } catch {
        throw new Error(`${title} is not JSON.`);
      }
    },
  };
}
