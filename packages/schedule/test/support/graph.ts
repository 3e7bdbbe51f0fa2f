// Short ways to write tensor graphs.
export * from "../../../conformance/dist/build/graph.js";
