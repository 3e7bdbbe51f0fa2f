// The last step of a package's build. The arguments name libraries to take into its bundle.
import { bundleForNode } from "../src/bundle.mjs";

await bundleForNode(process.cwd(), process.argv.slice(2));
