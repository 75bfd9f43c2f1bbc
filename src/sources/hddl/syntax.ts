// HDDL's outer syntax: words and lists in parentheses, each with its place.
import { error } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { LIMITS } from '../../plan/limits.js';

export interface Place {
  file: string;
  line: number;
  column: number;
}

export interface Word extends Place {
  text: string;
  /** In lower case: HDDL compares names without it. */
  key: string;
}

export interface List extends Place {
  items: Form[];
}

export type Form = Word | List;

export function isWord(form: Form | undefined): form is Word {
  return form !== undefined && 'text' in form;
}

export function fault({ file, line, column }: Place, message: string, hint?: string): PlanwrightError {
  return PlanwrightError.from([error('bad-hddl', message, { file, line, column, hint })]);
}

// A `-` that starts a word stands alone, since `?x -type` is written too.
const TOKEN = /\n|;[^\n]*|[()-]|[^\s();]+/g;

/** The file as one list of its top-level forms. */
export function parseForms(text: string, file: string): List {
  const top: List = { file, line: 1, column: 1, items: [] };
  const open = [top];
  let line = 1;
  let lineStart = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const { items } = open.at(-1) ?? top;
    const column = index - lineStart + 1;
    if (token === '\n') {
      line++;
      lineStart = index + 1;
    } else if (token === '(') {
      const list: List = { file, line, column, items: [] };
      items.push(list);
      if (open.push(list) > LIMITS.nesting) throw fault(list, `Lists nest deeper than the limit of ${LIMITS.nesting}.`);
    } else if (token === ')') {
      if (open.pop() === top)
        throw fault({ file, line, column }, 'This ")" closes nothing.', 'Remove it, or add the "(" that it is for.');
    } else if (!token.startsWith(';')) items.push({ file, line, column, text: token, key: token.toLowerCase() });
  }
  if (open.length > 1) throw fault(open.at(-1) ?? top, 'This "(" is never closed.', 'Add the missing ")".');
  return top;
}

export function asList(form: Form | undefined, parent: Place, what: string): List {
  if (form === undefined || isWord(form)) throw fault(form ?? parent, `Expected ${what}, in parentheses.`);
  return form;
}

export function asWord(form: Form | undefined, parent: Place, what: string): Word {
  if (!isWord(form)) throw fault(form ?? parent, `Expected ${what}.`);
  return form;
}

/** The first word of a list, in lower case. */
export function leadingWord(form: Form | undefined): string | undefined {
  const first = form === undefined || isWord(form) ? undefined : form.items[0];
  return isWord(first) ? first.key : undefined;
}

/** The members of `(and ...)`, none for `()`, and else the form alone. */
export function conjuncts(form: Form | undefined): Form[] {
  if (form === undefined || (!isWord(form) && form.items.length === 0)) return [];
  return !isWord(form) && leadingWord(form) === 'and' ? form.items.slice(1).flatMap(conjuncts) : [form];
}

/** `a b - t c`: each name with its type, if it has one. */
export function typedNames(forms: Form[]): { name: Word; type?: Form }[] {
  const typed: { name: Word; type?: Form }[] = [];
  let untyped = 0;
  for (let at = 0; at < forms.length; at++) {
    const name = asWord(forms[at], forms[at]!, 'a name');
    if (name.key !== '-') {
      typed.push({ name });
      continue;
    }
    const type = forms[++at];
    if (type === undefined) throw fault(name, 'Expected a type after "-".');
    for (; untyped < typed.length; untyped++) typed[untyped]!.type = type;
  }
  return typed;
}
