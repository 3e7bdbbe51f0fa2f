// A trace as the page gets it: plain JSON, in which equal nodes are stored once and are known by their position.

/** All that a node is, but for its sources. */
export interface Kind {
  readonly op: string;
  readonly type: string;
  /** The argument and the tag. */
  readonly detail: string;
  /** For a node that is written within its consumers and gets no box: the text that stands for it. */
  readonly short?: string;
  /** How many of its first sources are ranges that it declares or names, which no rewrite replaces. */
  readonly declares?: number;
}

/** A position in `kinds`, and then each source's position in `nodes`. Sources come earlier. */
export type NodeData = readonly [kind: number, ...sources: number[]];

/** Positions in `rules`, `nodes` and `texts`, and the number of the rewriter. */
export type RewriteData = readonly [
  rule: number,
  before: number,
  after: number,
  root: number,
  pass: number,
  beforeText: number,
  afterText: number,
];

/** One stage. */
export interface StageData {
  readonly section: number;
  readonly name: string;
  readonly detail: string;
  /** Its rewrites are those from `first` up to `end`. */
  readonly first: number;
  readonly end: number;
  readonly roots: readonly number[];
  /** The position in `texts` of its listing or source. */
  readonly text: number;
}

/** One rule's totals. */
export interface RuleData {
  readonly name: string;
  readonly definedAt: string;
  readonly tried: number;
  readonly fired: number;
  readonly milliseconds: number;
}

/** The whole trace. */
export interface PageData {
  readonly title: string;
  readonly sections: readonly string[];
  readonly stages: readonly StageData[];
  readonly rewrites: readonly RewriteData[];
  readonly rules: readonly RuleData[];
  readonly kinds: readonly Kind[];
  readonly nodes: readonly NodeData[];
  /** The metadata of those nodes that have any, as text. */
  readonly notes: Readonly<Record<number, string>>;
  readonly texts: readonly string[];
  readonly dropped: number;
}
