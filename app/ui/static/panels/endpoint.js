// Choosing who writes answers. The browser remembers the choice; the key stays on the server.

import { getJson, postJson } from "../lib/api.js";
import { onSubmit, parts, setOpen } from "../lib/dom.js";
import { remember, remembered, state, update, watch } from "../lib/state.js";

export async function mount(panel) {
  const ui = parts(panel);
  const preset = await getJson("endpoint");
  // A choice made here holds until the server's own setting changes.
  const preference = `endpoint ${preset?.url} ${preset?.model}`;
  const choose = (endpoint) => {
    remember(preference, { endpoint });
    update({ endpoint, choosingEndpoint: false });
  };

  onSubmit(ui.form, async () => {
    const [url, model, key] = [ui.url, ui.model, ui.key].map(({ value }) => value.trim());
    const budget = url === state.endpoint?.url ? state.endpoint.budget : null;
    const choice = { url, model, key: key || null, vision: ui.vision.checked, budget };
    await postJson("endpoint", choice).then(choose, ({ message }) => {
      ui.error.textContent = message;
    });
  });
  ui.off.addEventListener("click", () => choose(null));
  ui.form.addEventListener("input", () => describe(ui));
  ui.dialog.addEventListener("close", () => {
    ui.key.value = "";
    update({ choosingEndpoint: false });
  });

  watch(["choosingEndpoint"], () => {
    const { url = "", model = "", vision = false } = state.endpoint ?? preset ?? {};
    if (state.choosingEndpoint) {
      [ui.url.value, ui.model.value, ui.vision.checked] = [url, model, vision];
      ui.error.textContent = "";
      ui.off.hidden = !state.endpoint;
      describe(ui);
    }
    setOpen(ui.dialog, state.choosingEndpoint);
  });

  // The server is asked about a remembered choice too: it forgets keys when it stops.
  const { endpoint } = remembered(preference, { endpoint: preset });
  update({ endpoint: endpoint && (await postJson("endpoint", endpoint)) });
}

function describe({ url, key, vision, destination }) {
  const host = URL.canParse(url.value) && new URL(url.value).host;
  const what = vision.checked ? "the text and pictures" : "the text";
  destination.textContent = host
    ? `Each question, with ${what} of the pages found for it, will be sent to ${host}.`
    : "";
  const kept = state.endpoint?.has_key && url.value.trim() === state.endpoint.url;
  key.placeholder = kept ? "A key is set. Leave this empty to keep it." : "";
}
