// Programs as text for people: indented, with arithmetic written as it is for every other graph.
import { atom, formatNode, mapGraph, type Text } from "@weft/uop/internal";
import type { Declaration, Expression, MatrixStatement, Program, Statement } from "./program.js";

function printNode(node: Expression, sources: Text[]): Text {
  const vector = (lanes: readonly Text[]): Text => atom(`${node.dtype}(${lanes.map(({ text }) => text).join(", ")})`);
  if (node.op === "VECTOR")
    return vector(sources.every(({ text }) => text === sources[0].text) ? [sources[0]] : sources);
  if (node.is("LANE") && node.src[0].op === "VARIABLE") return atom(`${sources[0].text}.${node.arg}`);
  const text = formatNode(node, sources);
  return node.op === "CONST" && node.dtype.lanes > 1 ? vector([text]) : text;
}

/** An expression of a program, as text. */
export const printExpression = (expression: Expression): string => mapGraph(expression, printNode).text;

function printStatement(statement: Statement): string[] {
  switch (statement.kind) {
    case "let": {
      const { name, value, mutable } = statement;
      return [`${mutable ? "var" : "let"} ${name}: ${value.dtype} = ${printExpression(value)}`];
    }
    case "assign":
      return [`${statement.name} = ${printExpression(statement.value)}`];
    case "store": {
      const { buffer, index, value, mask } = statement;
      const lanes = value.dtype.lanes > 1 ? ` :${value.dtype.lanes}` : "";
      const gate = mask ? ` if ${printExpression(mask)}` : "";
      return [`${buffer}[${printExpression(index)}${lanes}${gate}] = ${printExpression(value)}`];
    }
    case "for":
      return block(`for ${statement.name} < ${printExpression(statement.extent)}`, statement.body);
    case "if":
    case "while":
      return block(`${statement.kind} ${printExpression(statement.condition)}`, statement.body);
    case "barrier":
      return [statement.buffers ? "barrier with buffers" : "barrier"];
    case "print":
      return [`print(${[JSON.stringify(statement.format), ...statement.values.map(printExpression)].join(", ")})`];
    case "matrix":
      return [printMatrix(statement)];
  }
}

function printMatrix(statement: MatrixStatement): string {
  const { name } = statement;
  switch (statement.op) {
    case "declare": {
      const { role, dtype, rows, columns } = statement.type;
      return `matrix ${name}: ${role} ${dtype}[${rows}, ${columns}]`;
    }
    case "multiply":
      return `${name} += ${statement.left} @ ${statement.right}`;
    case "load":
    case "store": {
      const { buffer, index, stride, columnMajor, mask } = statement;
      const gate = mask ? ` if ${printExpression(mask)}` : "";
      const place = `${buffer}[${printExpression(index)}, ${columnMajor ? "columns" : "rows"} ${stride} apart${gate}]`;
      return statement.op === "load" ? `${name} = ${place}` : `${place} = ${name}`;
    }
    default:
      return `${name} ${{ fill: "", add: "+", subtract: "-", scale: "*" }[statement.op]}= ${printExpression(statement.value)}`;
  }
}

function block(head: string, body: readonly Statement[], preamble: readonly string[] = []): string[] {
  return [`${head} {`, ...[...preamble, ...body.flatMap(printStatement)].map((line) => `  ${line}`), "}"];
}

/** A program as a listing. `a[i :4 if m]` is four consecutive elements under a mask, and `v.0` is a lane. */
export function printProgram({ name, buffers, scalars, locals, grid, threads = 1, body }: Program): string {
  const typed = ({ name, dtype, atomic }: Declaration): string => `${name}: ${atomic ? "atomic " : ""}${dtype}`;
  const parameters = buffers.map((buffer) => `${buffer.written ? "out " : ""}${typed(buffer)}[]`);
  const preamble = [
    ...grid.map((axis) => `grid ${typed(axis)}${axis.extent === undefined ? "" : ` < ${axis.extent}`}`),
    ...(threads === 1 ? [] : [`threads ${threads}`]),
    ...locals.map((local) => `local ${typed(local)}[${local.length ?? ""}]`),
  ];
  return block(`kernel ${name}(${[...parameters, ...scalars.map(typed)].join(", ")})`, body, preamble).join("\n");
}
