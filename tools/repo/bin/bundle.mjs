// The last step of a package's build.
import { bundleForNode } from "../src/bundle.mjs";

await bundleForNode(process.cwd());
