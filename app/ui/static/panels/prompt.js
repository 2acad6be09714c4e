// One dialog for every short question: a password, a new name, a confirmation.

import { Refusal } from "../lib/api.js";
import { button, el, fill, onSubmit, parts } from "../lib/dom.js";

let ui;
let submit;

export function mount(panel) {
  ui = parts(panel);
  onSubmit(ui.form, ({ submitter }) => submit(submitter));
}

/**
 * Gives what was typed in `field`, else the one of `actions` that was pressed; null if cancelled.
 * The dialog stays open while `apply` works on that value, and shows a refusal.
 */
export function prompt({ title, text = "", field, error, actions, danger = false, apply }) {
  ui.title.textContent = title;
  ui.text.textContent = text;
  ui.error.textContent = error;
  ui.field.hidden = !field;
  ui.label.textContent = field?.label;
  Object.assign(ui.input, { type: field?.type ?? "text", value: field?.value ?? "" });
  const style = (index) => (index > 0 ? "plain" : danger ? "primary danger" : "primary");
  fill(
    ui.actions,
    button({ class: "plain", "data-close": "" }, "Cancel"),
    actions.map((name, index) => el("button", { type: "submit", class: style(index) }, name)),
  );
  ui.dialog.showModal();
  if (field) ui.input.select();

  let outcome = null;
  submit = async (pressed) => {
    const value = field ? ui.input.value : pressed.textContent;
    try {
      pressed.disabled = true;
      await apply?.(value);
      outcome = value;
      ui.dialog.close();
    } catch (refusal) {
      if (!(refusal instanceof Refusal)) throw refusal;
      ui.error.textContent = refusal.message;
      pressed.disabled = false;
    }
  };
  return new Promise((resolve) => {
    ui.dialog.onclose = () => {
      ui.input.value = "";
      resolve(outcome);
    };
  });
}
