// Keeping the screen's picture of the library true, and adding to it.

import { say } from "../panels/alerts.js";
import { prompt } from "../panels/prompt.js";
import { getJson, ignoreRefusal, postJson, Refusal, request, sendJson } from "./api.js";
import { ask, clearDesk } from "./asking.js";
import { documentNamed, documents, state, update, watch } from "./state.js";
import { fileSize, isBusy } from "./wording.js";

// Quick enough for a progress bar; at rest, only to notice what the command line changes.
const BUSY_POLL_MS = 600;
const IDLE_POLL_MS = 3000;

let timer;
let polls = 0;
let awaitedSample = null;
let uploading = Promise.resolve();

export async function keepLibraryFresh() {
  clearTimeout(timer);
  const poll = (polls += 1);
  const library = await getJson("library").catch(ignoreRefusal);
  if (poll !== polls) return;
  if (library && JSON.stringify(library) !== JSON.stringify(state.library)) accept(library);
  update({ offline: !library });
  const busy = library?.loading || library?.documents.some(isBusy);
  timer = setTimeout(keepLibraryFresh, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

function accept(library) {
  const before = documents();
  const now = new Map(library.documents.map((entry) => [entry.doc, entry]));
  const gone = before.filter(({ doc, key }) => now.get(doc)?.key !== key).map(({ doc }) => doc);
  const shown = [state.spot, ...(state.result?.hits ?? [])];
  if (shown.some((place) => gone.includes(place?.doc))) {
    if (state.view === "desk") say("A document on the desk was removed, renamed or replaced.");
    update({ view: "library" });
    clearDesk();
  }
  update({ library, scope: state.scope.filter((doc) => now.has(doc)) });
  for (const { doc } of before.filter(isBusy)) {
    if (state.view !== "desk" || !state.result) break;
    if (now.get(doc)?.status === "ready") say(`${doc} is ready. Ask again to search all of it.`);
    if (now.get(doc)?.status === "failed") say(`${doc} could not be indexed. See the library.`);
  }
}

// A hit may be in a document that the command line has added since the last look.
watch(["result"], () => {
  if (state.result?.hits.some(({ doc }) => !documentNamed(doc))) keepLibraryFresh();
});

/** Change a document, as in `change("DELETE", "documents/KEY")`. */
export async function change(method, route, body) {
  try {
    await sendJson(method, route, body);
  } finally {
    await keepLibraryFresh();
  }
}

/** Add the sample, and ask its first question as soon as it is ready. */
export async function trySample() {
  const { doc } = await postJson("sample");
  await keepLibraryFresh();
  awaitedSample = doc;
  askSampleIfReady();
}

function askSampleIfReady() {
  if (state.view === "desk") awaitedSample = null;
  if (documentNamed(awaitedSample)?.status !== "ready") return;
  awaitedSample = null;
  askExample(state.library.sample.questions[0]);
}
watch(["library", "view"], askSampleIfReady);

export function askExample(question) {
  const { doc } = state.library.sample;
  update({ scope: documents().length > 1 && documentNamed(doc) ? [doc] : [] });
  ask(question);
}

/** Files go up one at a time, so that questions about them come one at a time too. */
export function addFiles(files) {
  const uploads = files.map(({ name }) => ({ name }));
  update({
    view: "library",
    uploads: [...state.uploads.filter(({ error }) => !error), ...uploads],
  });
  files.forEach((file, index) => {
    uploading = uploading.then(async () => {
      const error = await addFile(file).catch(({ message }) => message);
      await keepLibraryFresh();
      const outcome = error ? [{ name: file.name, error }] : [];
      update({
        uploads: state.uploads.flatMap((item) => (item === uploads[index] ? outcome : item)),
      });
    });
  });
}

async function addFile(file) {
  const { name, size } = file;
  const limit = state.library.max_bytes;
  if (size > limit) throw new Error(`The file is over the limit of ${fileSize(limit)}: split it.`);
  // A dropped folder looks like a file until it is read.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("It could not be read. If it is a folder, choose the files inside it.");
    });
  const namesake = documentNamed(name);
  const choice = namesake && namesake.size !== size ? await askToReplace(name) : "Keep both";
  if (!choice) return;
  const known = new Set(documents().map(({ key }) => key));
  for (let password = ""; password !== null; password = await askForPassword(name, password)) {
    const added = await send(file, choice === "Replace", password);
    if (known.has(added?.key) && choice !== "Replace")
      say(`${added.doc} is already in the library.`);
    if (added) return;
  }
}

/** Gives null if the file needs a password other than this one. */
async function send(file, replace, password) {
  const headers = { "X-Document-Password": encodeURIComponent(password) };
  const query = { name: file.name, replace };
  try {
    return await (
      await request("documents", { method: "POST", query, headers, body: file })
    ).json();
  } catch (error) {
    if (error instanceof Refusal && error.needsPassword) return null;
    throw error;
  }
}

const askToReplace = (name) =>
  prompt({
    title: "That name is taken",
    text: `The library already has a ${name}. Replacing it keeps the old one until the new one is ready.`,
    actions: ["Keep both", "Replace"],
  });

const askForPassword = (name, tried) =>
  prompt({
    title: "This PDF is locked",
    text: `${name} needs a password. It is not stored: the library keeps an unlocked copy of the file.`,
    field: { label: "Password", type: "password" },
    error: tried && "That password is wrong. Try again.",
    actions: ["Unlock"],
  });
