import { checkBackend } from "@weft/conformance";
import { test } from "vitest";
import { simulator } from "../support/simulator.ts";

// Operations, casts and random programs have files of their own here.
const filter = (name: string) => !/^(operations|casts|random)/.test(name);

test("the renderer does all that its target declares", () => checkBackend(simulator(), { filter }));
