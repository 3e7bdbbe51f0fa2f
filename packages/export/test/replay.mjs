// A process that has only @weft/run. It is sent files with their calls, and answers with what each call came to.
import { loadProgram } from "@weft/run";

process.on("message", async ({ bytes, calls }) => {
  const program = await loadProgram(bytes, { threads: 2 });
  const outcomeOf = async (inputs) => {
    const results = program.run(inputs).catch(String);
    const state = program.readState();
    const { random: _, ...named } = await state;
    return { results: await results, state: named };
  };
  const first = [];
  for (const inputs of calls) first.push(await outcomeOf(inputs));
  // After a reset, and with no call waiting for the one before it.
  void program.resetState();
  process.send({ first, again: await Promise.all(calls.map(outcomeOf)) });
});
