// The script of a driver in a page. Nothing imports it.
import { obey } from "./obey.js";

const receive = obey((report) => postMessage(report));
addEventListener("message", (event) => receive(event.data));
// An order that cannot be read must still be answered.
addEventListener("messageerror", () => postMessage({ failure: [0, "its worker could not read the order"] }));
