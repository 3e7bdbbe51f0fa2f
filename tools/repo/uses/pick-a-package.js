// A user who installed only @weft/symbolic simplifies an index, and has been given no tensor library.
import { deepStrictEqual, ok } from "node:assert";
import { readdirSync } from "node:fs";
import { bounds, simplify } from "@weft/symbolic";
import { UOp } from "@weft/uop";

const [row, column] = [UOp.variable("row", 0, 9), UOp.variable("column", 0, 7)];
const index = row.mul(8).add(column);
ok(simplify(index.floorDiv(8)).equals(row));
deepStrictEqual(bounds(index), { min: 0, max: 79, mayBeNaN: false });
deepStrictEqual(readdirSync("node_modules/@weft").sort(), ["dtype", "symbolic", "uop"]);
