// Counts the outcomes of proofs, and holds them to the project's bar. A result is `{ set, proofs }`.

const OUTCOMES = ["proved", "sampled", "unknown", "refuted"];
const [START, END] = ["<!-- pnpm prove --write -->", "<!-- end -->"];

const countOf = (proofs, outcome) => proofs.filter((proof) => proof.outcome === outcome).length;
const listOf = (results) => results.flatMap(({ proofs }) => proofs);
const isOnIntegers = ({ onIntegers }) => onIntegers;
const percent = (part, whole) => `${whole > 0 ? Math.floor((100 * part) / whole) : 0}%`;

/** The counts for each set, for all rules and for the integer rules, and the names of the unknown, as Markdown. */
export function proofTable(results) {
  const row = (label, proofs) => [label, proofs.length, ...OUTCOMES.map((outcome) => countOf(proofs, outcome))];
  const all = listOf(results);
  const integer = all.filter(isOnIntegers);
  const rows = [
    ["set", "rules", "proved", "sampled", "unknown", "refuted"],
    ["---", ...new Array(5).fill("---:")],
    ...results.map(({ set, proofs }) => row(set, proofs)),
    row("**all rules**", all),
    row("**integer rules**", integer),
  ];
  const [proved, sampled] = [countOf(integer, "proved"), countOf(integer, "sampled")];
  const samples = all.filter(({ outcome }) => outcome === "sampled");
  const total = (key) => samples.reduce((sum, proof) => sum + proof[key], 0);
  const unknown = (proofs) =>
    proofs.flatMap(({ name, outcome }) => (outcome === "unknown" ? `\`${name}\`` : [])).join(", ") || "none";
  return [
    ...rows.map((cells) => `| ${cells.join(" | ")} |`),
    "",
    `- Of the integer rules, ${percent(proved + sampled, integer.length)} are proved or sampled, and ${percent(proved, proved + sampled)} of those are proved.`,
    `- The sampled rules hold on ${total("cases")} inputs, and ${total("undecided")} more were passed over as undecided.`,
    `- Unknown among the integer rules: ${unknown(integer)}.`,
    `- Unknown among the others: ${unknown(all.filter((proof) => !isOnIntegers(proof)))}.`,
  ].join("\n");
}

/** A page with a new table between its markers. */
export function withTable(page, table) {
  const [start, end] = [page.indexOf(START), page.indexOf(END)];
  if (start < 0 || end < start) throw new Error(`the page lacks the markers ${START} and ${END}`);
  return `${page.slice(0, start)}${START}\n${table}\n${page.slice(end)}`;
}

/** Lists the rules that are refuted or never fire and, for a run of every set, the shares that are too low. */
export function proofProblems(results, { isWhole }) {
  const all = listOf(results);
  const problems = all.flatMap(({ name, outcome, fired }) => {
    if (outcome === "refuted") return `${name} is refuted`;
    return fired === 0 ? `${name} never fired` : [];
  });
  if (!isWhole) return problems;
  const integer = all.filter(isOnIntegers);
  const [proved, sampled] = [countOf(integer, "proved"), countOf(integer, "sampled")];
  if (10 * (proved + sampled) < 9 * integer.length)
    problems.push("fewer than 90% of the integer rules are proved or sampled");
  if (proved < sampled) problems.push("fewer than half of those integer rules are proved");
  return problems;
}
