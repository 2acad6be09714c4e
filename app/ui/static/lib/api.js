// Requests to the server. A failure is thrown with a message that can be shown as it is.

export class Refusal extends Error {
  constructor({ detail, needs_password }) {
    super(detail);
    this.needsPassword = Boolean(needs_password);
  }
}

export const UNREACHABLE = "cmdr is not answering. Start it again, and this page will carry on.";

export async function request(route, { query = {}, ...options } = {}) {
  // Built on the origin, since fetch refuses an address that holds a password, as the page's may.
  const url = new URL(`/api/${route}`, location.origin);
  url.search = new URLSearchParams(query);
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal({ detail: UNREACHABLE });
  });
  if (response.ok) return response;
  const detail = `The server failed (${response.status}). Its terminal shows why.`;
  throw new Refusal(await response.json().catch(() => ({ detail })));
}

export function sendJson(method, route, body, signal = null) {
  const headers = { "Content-Type": "application/json" };
  return request(route, { method, headers, body: JSON.stringify(body), signal });
}

export const post = (route, body, signal) => sendJson("POST", route, body, signal);
export const getJson = async (route, query) => (await request(route, { query })).json();
export const postJson = async (route, body) => (await post(route, body)).json();

/** Yield each line of a streamed reply, parsed. */
export async function* postForLines(route, body, signal) {
  const response = await post(route, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** For a `catch` around something that the screen can do without. Bugs still surface. */
export function ignoreRefusal(error) {
  if (!(error instanceof Refusal)) throw error;
  return null;
}
