import { dtypes } from "@weft/dtype";
import { rule, UPat } from "@weft/uop";

export default [rule("plus-zero", UPat.var("x", dtypes.float32).add(0), ({ x }) => x)];
