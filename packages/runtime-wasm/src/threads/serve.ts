// A worker's life. It stays out of its event loop, working or asleep, until a message is known to be waiting there.
import { type Entry, instantiate } from "../kernel.js";
import { claimChunks, controlWords, type Message } from "./protocol.js";
import { BELL, MAIL, MEMORY_SIZE, SLEEPERS, WORKING } from "./words.js";

// Long enough to span the gaps between the launches of a step, since waking takes tens of microseconds.
const SPIN_MILLISECONDS = 0.3;

function awaitBell(words: Int32Array, heard: number): void {
  const deadline = performance.now() + SPIN_MILLISECONDS;
  do {
    for (let i = 0; i < 200; i++) if (Atomics.load(words, BELL) !== heard) return;
  } while (performance.now() < deadline);
  Atomics.add(words, SLEEPERS, 1);
  Atomics.wait(words, BELL, heard);
  Atomics.sub(words, SLEEPERS, 1);
}

/** The handler of a worker's messages. A call returns only when the next message has been sent. */
export function serve(): (message: Message) => void {
  const entries = new Map<number, Entry>();
  let start: (Message & { kind: "start" }) | undefined;
  let received = 0;
  let knownSize = 0;
  return (message) => {
    if (message.kind === "start") start = message;
    if (!start) return;
    if (message.kind === "keep") {
      for (const [i, entry] of instantiate(message.module, start.memory).entries()) entries.set(message.id + i, entry);
    }
    if (message.kind === "drop") entries.delete(message.id);
    received = (received + 1) | 0;
    const { memory } = start;
    const words = controlWords(memory);
    const entryOf = (id: number): Entry | undefined => {
      // An engine that checks bounds in software tells other threads of growth late, unless they grow it themselves.
      if (knownSize !== words[MEMORY_SIZE]) {
        knownSize = words[MEMORY_SIZE];
        memory.grow(0);
      }
      return entries.get(id);
    };
    for (;;) {
      const heard = Atomics.load(words, BELL);
      if (((Atomics.load(words, MAIL) - received) | 0) > 0) return;
      Atomics.store(words, WORKING + start.thread, 1);
      claimChunks(words, start.thread, entryOf);
      Atomics.store(words, WORKING + start.thread, 0);
      awaitBell(words, heard);
    }
  };
}
