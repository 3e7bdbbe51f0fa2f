// The script of a Web Worker. Nothing imports it.
import { serve } from "./serve.js";

const receive = serve();
addEventListener("message", (event) => receive(event.data));
