// Talking to the server.

const GATEWAY_FAILURES = [502, 503, 504]; // a proxy's word for a server that is down

export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
    this.isOutage = status === 0;
  }
}

export function query(parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** A Blob is sent as it is, and any other body as JSON. */
export async function request(method, path, body, token = localStorage.getItem("token")) {
  const isJson = body && !(body instanceof Blob);
  const headers = {
    ...(token && { authorization: `Bearer ${encodeURIComponent(token)}` }),
    ...(isJson && { "content-type": "application/json" }),
  };
  const sent = { method, headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(`api/${path}`, sent).catch(() => null);
  if (!response || GATEWAY_FAILURES.includes(response.status)) throw new ApiError("The server does not answer.");
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The server failed with status ${response.status}.`, response.status);
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
  if (response.status === 204) return {};
  return response.json().catch(() => Promise.reject(new ApiError("The server's answer broke off.")));
}

export const get = (path, parameters) => call("GET", path + query(parameters));
export const post = (path, body) => call("POST", path, body);

/** Keeps a token only if the server takes it, so that a wrong one cannot replace a good one. */
export async function useToken(token) {
  await request("GET", "stamp", undefined, token);
  localStorage.setItem("token", token);
}

/** A token may arrive after the #, which browsers never send. It leaves the address bar at once. */
export async function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  const token = location.hash.slice("#token=".length);
  history.replaceState(null, "", "#/requests");
  await useToken(token).catch(() => {}); // the page asks for one if it has none that works
}

/** Labels the ids that a queue's evidence cites. */
export function labeller(queue) {
  const labels = new Map(queue.labels.map((term) => [term.id, term.label]));
  return (id) => ({ id, label: labels.get(id) ?? id });
}

/** Unique text. crypto.randomUUID is missing where the page is served over plain HTTP. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const IS_A = { id: "is_a", label: "is_a" };
export const SAME_AS = { id: "same_as", label: "same_as" };
export const edgeOf = (link) => [link.head.id, link.relation.id, link.tail.id];
export const edgeKey = (link) => JSON.stringify(edgeOf(link));
export const isParent = (link) => link.relation.id === IS_A.id;
