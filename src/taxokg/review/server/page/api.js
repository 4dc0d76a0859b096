// Talking to the server.

// The token arrives after the #, which browsers never send, and leaves the address bar at once.
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/review");
}

export function query(parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(method, path, body) {
  const token = localStorage.getItem("token");
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { "content-type": "application/json" }),
  };
  const response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Start taxokg serve again: your earlier decisions are saved.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server failed with status ${response.status}.`);
}

export const get = async (path, parameters) => (await request("GET", path + query(parameters))).json();
export const post = async (path, body) => (await request("POST", path, body)).json();

/** Suggestions, each able to label the ids that its evidence cites. */
export function suggestionsOf(queue) {
  const labels = new Map(queue.labels.map((term) => [term.id, term.label]));
  return queue.suggestions.map((suggestion) => ({ ...suggestion, labelOf: (id) => labels.get(id) ?? id }));
}

export const edgeOf = (link) => [link.head.id, link.relation.id, link.tail.id];
export const isParent = (link) => link.relation.id === "is_a";
