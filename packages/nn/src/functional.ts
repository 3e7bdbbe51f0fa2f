// The members of `F` as named exports, since some bundlers keep all of a namespace that is used at all.
export * from "./functional/index.js";
