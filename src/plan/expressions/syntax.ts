// Splits text into literal parts and expressions, and finds what each expression refers to.
import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import { memoized } from '../memoized.js';
import type { Path } from '../diagnostics.js';
import { PlanwrightError } from '../failure.js';
import { clip } from '../json.js';
import { LIMITS } from '../limits.js';
import { OPEN } from '../braces.js';

/** A variable and the constant fields that follow it: `tasks.a.output[0]`. */
export interface Reference {
  root: string;
  path: Path;
  /** Where the root and its first field stand in the expression's `source`. */
  start: number;
  end: number;
  /** `tested`: the expression asks whether it is there. `conditional`: a test may keep it from being evaluated. */
  guard?: 'tested' | 'conditional';
}

export interface Call {
  name: string;
  method: boolean;
  arity: number;
}

export interface Expression {
  source: string;
  references: Reference[];
  calls: Call[];
  /** Absent for a plain path, which is its one reference and needs no parser. */
  ast?: ASTNode;
}

export type Part = string | Expression;

export const LOOPS = new Set(['all', 'exists', 'exists_one', 'filter', 'map']);

const STRING = String.raw`"""[^]*?"""|'''[^]*?'''|\b[rR]"[^"\n]*"|\b[rR]'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const BRACES = new RegExp(`${STRING}|[{}]`, 'g');
const PLAIN_ROOT = /^(?:tasks|inputs|secrets|facts|args|item|index|output)(?!\w)/;
const PLAIN_TASK = /\.(\w+(?:-\w+)*)/y;
const PLAIN_STEP = /\.([A-Za-z_]\w*)|\[(?:"([^"\\\n]*)"|'([^'\\\n]*)'|(\d{1,9}))\]/y;
const WORD = String.raw`[\p{L}\p{M}\p{N}_]`;
// A task cannot be subtracted from, so after `tasks.` a hyphen is always part of the id. After `inputs.` it is a minus
// when a number, a variable or a call follows.
const OPERAND = String.raw`\d|(?:inputs|tasks|facts|args|item|output)[.[]|(?:item|index)(?!${WORD})|${WORD}+\(`;
const NAMES = new RegExp(
  String.raw`${STRING}|(?<![\w.])(?:(tasks)\.(${WORD}+(?:[-:]+${WORD}+)*)|(inputs|facts|args)\.(${WORD}+(?:-(?!${OPERAND})${WORD}+)*))`,
  'gu',
);
const PRESENCE_TESTS = new Set(['has', 'hasValue', 'orValue']);
const KEYWORDS = new Set(['in', 'true', 'false', 'null']);
/** cel-js bounds the nesting of brackets, but not a chain of operators. */
const TALLEST = 400;
const CACHED_EXPRESSIONS = 5000;

export const cel = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  limits: { maxDepth: LIMITS.nesting },
});

const parsed = memoized(parseWithCel, CACHED_EXPRESSIONS);

/** `root.name`, or `root["a-b"]` when the name is no identifier. */
export function member(root: string, name: string | number): string {
  const simple = typeof name === 'string' && /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name);
  return simple ? `${root}.${name}` : `${root}[${JSON.stringify(name)}]`;
}

export function badExpression(source: string, problem: string, hint?: string): PlanwrightError {
  return new PlanwrightError('bad-expression', `In \${{ ${clip(source, 80)} }}: ${problem}.`, { hint });
}

function tooLong(): PlanwrightError {
  const message = `An expression is longer than the limit of ${LIMITS.expressionLength} characters.`;
  return new PlanwrightError('too-large', message, { hint: 'Move the work into a script or a tool.' });
}

export function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === 'value' || node.op === 'id') return [];
  return [node.args].flat(3).filter((child) => typeof child !== 'string');
}

function tallerThan(node: ASTNode, height: number): boolean {
  return height === 0 || childrenOf(node).some((child) => tallerThan(child, height - 1));
}

function fieldOf(node: ASTNode): [of: ASTNode, field: string | number] | undefined {
  if (node.op === '.' || node.op === '.?') return node.args;
  if ((node.op !== '[]' && node.op !== '[?]') || node.args[1].op !== 'value') return undefined;
  const key = node.args[1].args;
  if (typeof key === 'string') return [node.args[0], key];
  return typeof key === 'bigint' ? [node.args[0], Number(key)] : undefined;
}

/** For a loop or `cel.bind`: the name that it binds, what is evaluated outside it, and what inside. */
export function bindingOf(node: ASTNode): { name: string; value: ASTNode; body: ASTNode[] } | undefined {
  if (node.op !== 'rcall') return undefined;
  const [method, receiver, [variable, first, ...rest]] = node.args;
  if (variable?.op !== 'id' || !first) return undefined;
  if (method === 'bind' && rest.length === 1) return { name: variable.args, value: first, body: rest };
  const fits = LOOPS.has(method) && rest.length <= (method === 'map' ? 1 : 0);
  return fits ? { name: variable.args, value: receiver, body: [first, ...rest] } : undefined;
}

function collect(node: ASTNode, into: Expression, bound: string[], guard?: Reference['guard']): void {
  const path: Path = [];
  let root = node;
  let end = node.end;
  for (let field = fieldOf(root); field; field = fieldOf(root)) {
    if (root.op === '.?' || root.op === '[?]') guard = 'tested';
    path.unshift(field[1]);
    end = root.end;
    root = field[0];
  }
  if (root.op === 'id') {
    if (!bound.includes(root.args)) into.references.push({ root: root.args, path, start: root.start, end, guard });
    return;
  }
  const binding = bindingOf(root);
  if (binding) {
    collect(binding.value, into, bound, guard);
    for (const part of binding.body) collect(part, into, [...bound, binding.name], guard);
    return;
  }
  if (root.op === 'call') into.calls.push({ name: root.args[0], method: false, arity: root.args[1].length });
  if (root.op === 'rcall') into.calls.push({ name: root.args[0], method: true, arity: root.args[2].length });
  const children = childrenOf(root);
  const tests =
    ((root.op === 'call' || root.op === 'rcall') && PRESENCE_TESTS.has(root.args[0])) ||
    ((root.op === '==' || root.op === '!=') && children.some((child) => child.op === 'value' && child.args === null));
  const chooses = root.op === '?:' || root.op === '&&' || root.op === '||';
  for (const [index, child] of children.entries()) {
    const byChoice = chooses && index > 0 ? 'conditional' : undefined;
    collect(child, into, bound, tests ? 'tested' : (guard ?? byChoice));
  }
}

function parseWithCel(written: string): Expression {
  const source = written.replace(NAMES, (whole, tasks?: string, id?: string, root?: string, name?: string) => {
    const variable = tasks ?? root;
    return variable === undefined ? whole : member(variable, id ?? name ?? '');
  });
  try {
    const { ast } = cel.parse(source);
    if (source.length > TALLEST && tallerThan(ast, TALLEST)) throw new RangeError();
    const expression: Expression = { source, references: [], calls: [], ast };
    collect(ast, expression, []);
    return expression;
  } catch (thrown) {
    if (thrown instanceof RangeError) throw badExpression(written, `it chains more than ${TALLEST} operators`);
    if (!(thrown instanceof ParseError)) throw thrown;
    throw badExpression(
      written,
      thrown.summary,
      'Expressions are CEL: compare with ==, and combine with &&, || and !.',
    );
  }
}

/** Most expressions are a path and no more. Reading those here spares a large plan a syntax tree for each task. */
function plainPath(source: string): Reference | undefined {
  const root = PLAIN_ROOT.exec(source)?.[0];
  if (root === undefined) return undefined;
  const reference: Reference = { root, path: [], start: 0, end: root.length };
  for (let at = root.length; at < source.length;) {
    const pattern = root === 'tasks' && reference.path.length === 0 && source[at] === '.' ? PLAIN_TASK : PLAIN_STEP;
    pattern.lastIndex = at;
    const step = pattern.exec(source);
    if (!step) return undefined;
    at = pattern.lastIndex;
    if (reference.path.push(step[1] ?? step[2] ?? step[3] ?? Number(step[4])) === 1) reference.end = at;
  }
  return reference;
}

function parseExpression(text: string): Expression {
  if (text.length > LIMITS.expressionLength) throw tooLong();
  const source = text.trim();
  const reference = plainPath(source);
  if (reference) return { source, references: [reference], calls: [] };
  return parsed(source);
}

/** The length of the expression that `text` starts with. Braces in its strings and its maps do not close it. */
function expressionLength(text: string): number {
  const first = text.indexOf('}}');
  if (first >= 0 && !/["'{]/.test(text.slice(0, first))) return first;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(BRACES)) {
    if (token === '{') depth++;
    else if (token === '}' && depth > 0) depth--;
    else if (token === '}' && text[index + 1] === '}') return index;
  }
  if (text.length > LIMITS.expressionLength) throw tooLong();
  throw new PlanwrightError('bad-expression', `"${clip(OPEN + text, 60)}" is never closed with "}}".`, {
    hint: `Check its quotes and braces. For the text itself, write \${{ '\${{' }}.`,
  });
}

export function parseTemplate(text: string): Part[] {
  const parts: Part[] = [];
  let position = 0;
  for (let open = text.indexOf(OPEN); open >= 0; open = text.indexOf(OPEN, position)) {
    if (open > position) parts.push(text.slice(position, open));
    const start = open + OPEN.length;
    const end = start + expressionLength(text.slice(start, start + LIMITS.expressionLength + 2));
    parts.push(parseExpression(text.slice(start, end)));
    position = end + 2;
  }
  if (position < text.length) parts.push(text.slice(position));
  return parts;
}

/** The expression that is the whole template, and so keeps its type. A block scalar's last line feed is ignored. */
export function soleExpression(parts: Part[]): Expression | undefined {
  const [first, second] = parts;
  return typeof first === 'object' && (parts.length === 1 || (parts.length === 2 && second === '\n'))
    ? first
    : undefined;
}
