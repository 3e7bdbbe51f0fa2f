import { dtypes } from "@weft/dtype";
import { PatternMatcher, rule, UPat } from "@weft/uop";

const x = UPat.var("x", dtypes.int32);

export const context = { factor: 2 };
export const double = rule("double", x.add(x), ({ x }, { factor }) => x.mul(factor));
export const folding = new PatternMatcher([double, rule("plus-zero", x.add(0), ({ x }) => x)]);
export const expanding = [rule("undouble", x.mul(2), ({ x }) => x.add(x))];
