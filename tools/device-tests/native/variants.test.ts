// The conformance kit, on code as other processors and a checking compiler would run it.
import { cRenderer } from "@weft/codegen/c";
import { checkBackend } from "@weft/conformance";
import { native } from "@weft/runtime-native";
import { afterEach, expect, test, vi } from "vitest";
import { seed } from "../support/device.ts";

afterEach(() => vi.unstubAllEnvs());

// Undefined behaviour then ends the process.
const CHECKED = "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";
// Takes every helper's portable form in place of its assembly.
const PORTABLE = "-U__AVX__ -U__FMA__ -U__AVX512F__ -U__aarch64__ -U__SSE2__ -U__F16C__ -U__AVXVNNI__ -U__AVX512VNNI__";
const WITHOUT_VNNI = "-U__AVXVNNI__ -U__AVX512VNNI__";
const ON_VECTORS = /^(vector|memory|fused|random)/;

test.each([
  ["with no undefined behaviour", CHECKED, undefined, /./],
  ["with 4 lanes", "", cRenderer({ lanes: 4 }), ON_VECTORS],
  [
    "with 4 lanes and no assembly",
    PORTABLE,
    cRenderer({ lanes: 4, byteDot: "DOT_I8", widensHalves: true }),
    ON_VECTORS,
  ],
  ["with 8 lanes and no VNNI", WITHOUT_VNNI, cRenderer({ lanes: 8, byteDot: "DOT_U7", widensHalves: true }), /^vector/],
  ["with 16 lanes", "", cRenderer({ lanes: 16, registers: 32 }), ON_VECTORS],
])("the device conforms %s", async (_, flags, renderer, names) => {
  vi.stubEnv("CC", `${process.env.CC ?? "cc"} ${flags}`);
  const device = await native({ cache: false, renderer });
  const { passed } = await checkBackend(device, { seed, runs: 20, filter: (name) => names.test(name) });
  expect(passed).toContain("vector operations: float32");
});
