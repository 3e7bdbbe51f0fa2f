// The JSON texts that a model may write for a schema. Keys come in the schema's order, and white space is bounded, so
// that a model cannot fill its reply with it.
import { assertOneOf } from "./cases.js";
import { EMPTY, Grammar, type Language, NOTHING } from "./grammar.js";
import { readSchemas, refuse } from "./keywords.js";
import {
  type ArrayForm,
  BRACKETS,
  type Form,
  type ObjectForm,
  type Rule,
  ruleAt,
  ruleFor,
  shortestRest,
} from "./rules.js";
import { otherKey } from "./strings.js";

const MAX_INDENT = 32;

/** Nothing, a space, or a new line and its indentation. */
function spaceOf(g: Grammar): Language {
  let indent = EMPTY;
  for (let i = 0; i < MAX_INDENT; i++) indent = g.choice([EMPTY, g.sequence(g.oneOf(" \t"), indent)]);
  return g.choice([EMPTY, g.literal(" "), g.sequence(g.literal("\n"), indent)]);
}

export function languageOf(schema: unknown): Language {
  const schemas = readSchemas(schema);
  for (const each of schemas) assertOneOf(each);
  const g = new Grammar();
  const space = spaceOf(g);

  function ruleLanguage(rule: Rule): Language {
    return g.lazy(`rule ${rule.id}`, rule.shortest, () =>
      g.choice(rule.forms.map((form, i) => formLanguage(form, `form ${rule.id} ${i}`))),
    );
  }

  function formLanguage(form: Form, name: string): Language {
    if (form.kind === "flat") return form.language;
    const [open, close] = BRACKETS[form.kind];
    const first = form.kind === "array" ? nextItem(form, name, 0) : nextMember(form, name, 0);
    return g.sequence(
      g.literal(open),
      space,
      g.choice([first, shortestRest(form, 0) === "" ? g.literal(close) : NOTHING]),
    );
  }

  /** What follows once `count` items are written, or `count` members are written or passed over. */
  function after(form: ArrayForm | ObjectForm, name: string, count: number): Language {
    const rest = shortestRest(form, count);
    const close = BRACKETS[form.kind][1];
    return g.lazy(`${name} ${count}`, rest === undefined ? undefined : rest + close, () => {
      const next = form.kind === "array" ? nextItem(form, name, count) : nextMember(form, name, count);
      return g.choice([
        g.sequence(g.literal(","), space, next),
        rest === "" ? g.sequence(space, g.literal(close)) : NOTHING,
      ]);
    });
  }

  function nextItem(form: ArrayForm, name: string, count: number): Language {
    if (count >= form.max) return NOTHING;
    // Once the count no longer matters, the same language follows every item.
    const isSettled = form.max === Infinity && count >= Math.max(form.min, form.prefix.length);
    return g.sequence(ruleLanguage(ruleAt(form, count)), after(form, name, isSettled ? count : count + 1));
  }

  function nextMember(form: ObjectForm, name: string, count: number): Language {
    const { members, rest } = form;
    const member = (key: Language, rule: Rule, passed: number): Language =>
      g.sequence(key, g.literal(":"), space, ruleLanguage(rule), after(form, name, passed));
    const choices: Language[] = [];
    for (let i = count; i < members.length; i++) {
      choices.push(member(g.literal(members[i].key), members[i].rule, i + 1));
      if (members[i].isRequired) return g.choice(choices);
    }
    if (rest)
      choices.push(
        member(
          otherKey(
            g,
            members.map(({ key }) => key),
          ),
          rest,
          members.length,
        ),
      );
    return g.choice(choices);
  }

  const language = g.sequence(space, ruleLanguage(ruleFor(g, schemas[0])));
  return language === NOTHING ? refuse("#", "no value meets the schema") : language;
}
