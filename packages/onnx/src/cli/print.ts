// What the command prints.

/** Prints a line. A model's names are anyone's text, and must not reach the terminal as control codes. */
export const say = (text: string, print = console.log): void => print(text.replace(/(?!\n)\p{Cc}/gu, "?"));

/** Prints a title, and rows in two columns. */
export function section(title: string, rows: readonly (readonly string[])[]): void {
  const width = rows.reduce((most, [first]) => Math.max(most, first.length), 0);
  say(`\n${title}`);
  for (const [first, second = ""] of rows.length > 0 ? rows : [["none"]])
    say(`  ${first.padEnd(width)}  ${second}`.trimEnd());
}
