import { test } from "vitest";
import { cases, checkCase } from "../../../packages/llm/test/support/cases.ts";
import { deviceForFile } from "../support/device.ts";

const device = await deviceForFile();

test.each(cases)("$name gives the logits of $by", (each) => checkCase(each, device));
