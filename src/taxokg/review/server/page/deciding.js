// Making and undoing decisions. Views register here to be redrawn after each.
import { post, request } from "./api.js";
import { button, toast } from "./dom.js";

const own = []; // this tab's actions: its undo never takes back another tab's
let redraw = async () => {};
let busy = false;

export function afterDecisions(callback) {
  redraw = callback;
}

/** One change at a time, drawn before the next: a key pressed twice must not decide what nobody has seen. */
async function change(work) {
  if (busy) return toast("That came too soon, and was not saved. Wait for the list to change.");
  busy = true;
  document.body.ariaBusy = "true";
  try {
    await redraw(await work());
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

/** `decisions` has the lists `accept` and `reject`. */
export function decide(message, decisions) {
  return change(async () => {
    const { action } = await post("decisions", decisions);
    own.push({ action, edges: [...(decisions.reject ?? []), ...(decisions.accept ?? [])] });
    toast(message, { action: button("plain", "Undo", () => undo(action), "U") });
  });
}

/** Undoes one action, or this tab's last. The redraw is told which edges are undecided again. */
export function undo(action = own.at(-1)?.action) {
  if (action === undefined) return toast("Nothing to undo in this tab. Earlier decisions are under Decisions.");
  return change(async () => {
    const position = own.findIndex((each) => each.action === action);
    const [mine] = position < 0 ? [] : own.splice(position, 1);
    await request("DELETE", `decisions/${action}`);
    toast("Undone.");
    return mine?.edges;
  });
}
