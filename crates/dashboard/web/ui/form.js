/** @import { Content, Props } from "../lib/dom.js" */
import { apiError } from "../api/client.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { toneIcon } from "./icon.js";
import { prose } from "./parts.js";

/** Reads a field by its name. An unchecked box is the empty string. @typedef {(name: string) => string} Fields */

/**
 * A form that submits once at a time, and shows the server's refusal above its buttons.
 * @param {(field: Fields, element: HTMLFormElement) => Promise<unknown>} submit
 * @returns {(fields: Content, buttons: Content) => Content}
 */
export function form(submit) {
  let busy = false;
  let refusal = "";

  /** @type {Props["onsubmit"]} */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    refusal = "";
    try {
      await submit(fieldsOf(event.target), event.target);
    } catch (thrown) {
      refusal = apiError(thrown).message;
    } finally {
      busy = false;
      redraw();
    }
  };

  return (fields, buttons) =>
    h(
      "form.form",
      { onsubmit, "aria-busy": busy },
      fields,
      refusal && h("p.refusal", { role: "alert" }, toneIcon("bad"), prose(refusal)),
      h("div.actions", { key: "buttons" }, buttons),
    );
}

/** What a form holds now. @param {HTMLFormElement} element @returns {Fields} */
export function fieldsOf(element) {
  const data = new FormData(element);
  return (name) => String(data.get(name) ?? "");
}

/** @param {string} label @param {{ kind?: "primary" | "danger", disabled?: boolean }} [options] */
export function submitButton(label, { kind = "primary", disabled } = {}) {
  return h("button.button", { type: "submit", "data-kind": kind, disabled }, label);
}

/** @param {string} label @param {string} name @param {Props & { hint?: string, initial?: string }} [options] */
export function field(label, name, { hint, initial, ...props } = {}) {
  const input = { name, required: true, spellcheck: "false", autocapitalize: "off", ...props };
  return h(
    "label.field",
    { key: name },
    h("span", label),
    h("input", { ...input, defaultValue: initial }),
    hint && h("small", hint),
  );
}

/** @param {string} label @param {string} name @param {Props} [props] */
export function newPassword(label, name, props) {
  const rules = { minlength: 10, hint: "At least 10 characters.", autocomplete: "new-password" };
  return field(label, name, { type: "password", ...rules, ...props });
}

export function codeField() {
  const digits = { inputmode: "numeric", autocomplete: "one-time-code", autofocus: true };
  return field("Code", "code", { ...digits, hint: "The six digits in your authenticator app." });
}

/** @param {string} label @param {string} name @param {[value: string, label: string][]} options
 * @param {string} [initial] */
export function choice(label, name, options, initial) {
  return h(
    "label.field",
    { key: name },
    h("span", label),
    h(
      "select",
      { name },
      options.map(([value, text]) => h("option", { value, selected: value === initial }, text)),
    ),
  );
}

/** @param {string} label @param {string} name @param {Props} [props] */
export function checkbox(label, name, props) {
  return h(
    "label.checkbox",
    { key: name },
    h("input", { type: "checkbox", name, ...props }),
    label,
  );
}

/** A length of time that may be left empty, for `readSeconds`. @param {string} label @param {string} hint */
export function spanField(label, hint) {
  /** @type {[string, string][]} */
  const units = [
    ["60", "Minutes"],
    ["3600", "Hours"],
    ["86400", "Days"],
  ];
  return h(
    "div.field-grid",
    field(label, "span", { type: "number", required: false, min: 0, step: "any", hint }),
    choice("Unit", "unit", units, "3600"),
  );
}

/** @param {Fields} value */
export function readSeconds(value) {
  return value("span") ? Math.ceil(Number(value("span")) * Number(value("unit"))) : null;
}
