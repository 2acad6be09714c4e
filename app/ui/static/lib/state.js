// What the screen shows. Panels watch the keys they draw, and talk to each other only through it.

export const state = {
  library: null, // The server's latest account of the library.
  offline: false,
  uploads: [], // Files on their way in, or refused: { name, error }.
  view: null, // "library" or "desk".
  scope: [], // Names of the documents to search; none for all.
  endpoint: null, // Where written answers come from; null for quoted ones.

  asked: null, // { query, docs, history } of the question on the desk.
  asking: false,
  failure: null,
  result: null,
  answer: null,
  hit: null,

  spot: null, // Where the viewer was sent: { doc, page, focus, passage, marks }; the last three in boxes.
  page: null, // The page in view, which scrolling changes too.
  word: null, // Index of the one word whose heatmap shows; null for the whole question.
  comparing: false,
  choosingEndpoint: false,
};

const watchers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => changed.includes(key))) draw();
  }
}

/** Call `draw` now, and whenever one of `keys` changes. */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

export const documents = () => state.library?.documents ?? [];
export const documentNamed = (name) => documents().find(({ doc }) => doc === name);

/** A preference that this browser keeps between visits. */
export function remembered(name, fallback) {
  return JSON.parse(localStorage.getItem(`cmdr.${name}`)) ?? fallback;
}

export function remember(name, value) {
  localStorage.setItem(`cmdr.${name}`, JSON.stringify(value));
}
