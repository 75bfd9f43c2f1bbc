// Brings what people write to the form that a schema asks for. What does not fit is left for the schema to refuse.
import { type Checked, type Diagnostic, error, type Path, warning } from '../diagnostics.js';
import { PlanwrightError } from '../failure.js';
import { clip, isObject, own, put } from '../json.js';
import { LIMITS } from '../limits.js';
import { integerOf, isLong, type LongInteger, spellsLong } from '../long-integer.js';
import { inputSchema, planSchema, stepSchema } from '../schema.js';
import { fold } from '../suggest.js';
import { DEFINITIONS } from '../task-types/index.js';
import { workflow } from '../task-types/workflow.js';
import { accepts, ANY, type Guide, guideOf, kindOf, knownKeys, type ObjectGuide, optionFor } from './guide.js';
import { booleanIn, numberIn, Spelled } from './scalars.js';

type Members = Record<string, unknown>;

/** A `document`, such as a plan, stays plain JSON. An `input` to one may hold long integers. */
export type Purpose = 'document' | 'input' | 'computed';

const STEP_INPUTS = guideOf(stepSchema.shape.inputs);
const WORKFLOW_INPUTS = guideOf(workflow.inputs);
const PLAN_INPUT = guideOf(inputSchema);
const INPUTS_BY_TYPE: Record<string, Guide> = Object.fromEntries(
  DEFINITIONS.map(({ name, inputs }) => [name, guideOf(inputs)]),
);
/** A long integer stays the text of its digits here, and `inputValues` makes it a number. */
const NUMBER_DEFAULT: Guide = { kind: 'number' };
const DEFAULT_BY_TYPE: Record<string, Guide> = {
  string: { kind: 'string' },
  number: NUMBER_DEFAULT,
  boolean: { kind: 'boolean' },
};

function typeIn(members: Members): string {
  const type = members['type'] ?? members[Object.keys(members).find((key) => fold(key) === 'type') ?? ''];
  return typeof type === 'string' ? type.trim().toLowerCase() : '';
}

/** Three fields of the plan format hold more than their own schema says: what, depends on where they stand. */
function refine(field: Guide, name: string, owner: ObjectGuide, members: Members): Guide {
  if (name === 'inputs' && field === STEP_INPUTS) return own(INPUTS_BY_TYPE, typeIn(members)) ?? field;
  if (owner === WORKFLOW_INPUTS && name === workflow.text.subPlan) return guideOf(planSchema);
  if (owner === PLAN_INPUT && name === 'default') return own(DEFAULT_BY_TYPE, typeIn(members)) ?? field;
  return field;
}

class Conformer {
  readonly diagnostics: Diagnostic[] = [];
  readonly #path: Path = [];

  /** What a run computed needs no walk through its free-form parts, and its text holds no expressions. */
  readonly data: boolean;

  constructor(readonly purpose: Purpose) {
    this.data = purpose === 'computed';
  }

  value(value: unknown, guide: Guide): unknown {
    if (value instanceof Spelled) return this.#spelled(value, guide);
    if (isLong(value)) return this.#long(value, guide);
    if (guide.kind === 'any' && (this.data || typeof value !== 'object')) return value;
    if (value === null || value === undefined) return value;
    if (guide.kind === 'union') return this.#union(value, guide.options);
    if (guide.kind === 'array' && !Array.isArray(value)) return this.#single(value, guide.of);
    if (typeof value !== 'object') return this.#scalar(value, guide);
    if (value instanceof Date) return value.toJSON();
    if (this.#path.length >= LIMITS.nesting) {
      // It ends the walk: a value that contains itself twice has more paths to this depth than could be followed.
      const message = `Values are nested deeper than the limit of ${LIMITS.nesting} levels.`;
      throw PlanwrightError.from([error('too-deep', message, { path: this.#path })]);
    }
    if (Array.isArray(value)) return this.#list(value, guide.kind === 'array' ? guide.of : ANY);
    if (guide.kind === 'object') return this.#object(value as Members, guide);
    return this.#record(value as Members, guide.kind === 'record' ? guide.of : ANY);
  }

  #report(diagnostic: Diagnostic, ...more: Path): void {
    const room = diagnostic.severity === 'error' ? 2 * LIMITS.diagnostics : LIMITS.diagnostics / 2;
    if (this.diagnostics.length < room) this.diagnostics.push({ ...diagnostic, path: [...this.#path, ...more] });
  }

  #at(key: string | number, value: unknown, guide: Guide): unknown {
    this.#path.push(key);
    const result = this.value(value, guide);
    this.#path.pop();
    return result;
  }

  #scalar(value: unknown, guide: Guide): unknown {
    if (typeof value !== 'string') {
      const printable = typeof value === 'number' || typeof value === 'boolean';
      return printable && (guide.kind === 'string' || guide.kind === 'enum') ? String(value) : value;
    }
    if (guide === NUMBER_DEFAULT && spellsLong(value)) return value;
    if (guide.kind === 'number') return numberIn(value) ?? value;
    if (guide.kind === 'boolean') return booleanIn(value) ?? value;
    if (guide.kind !== 'enum' || guide.values.includes(value)) return value;
    return guide.values.find((choice) => fold(choice) === fold(value)) ?? value;
  }

  /** Where nothing says which type is meant. */
  #untyped({ text, value, lossy, doubtful }: Spelled): unknown {
    if (this.purpose === 'input' && spellsLong(text)) return integerOf(text);
    const shown = clip(text, 60);
    if (lossy) {
      const asNumber = spellsLong(text)
        ? `write "\${{ ${shown} }}" to send it as a number`
        : 'write it as a plain number';
      const hint = `Put it in quotes, or ${asNumber}.`;
      this.#report(
        warning('ambiguous-number', `${shown} is kept as text, since a number would lose digits.`, { hint }),
      );
      return text;
    }
    if (doubtful) {
      const hint = `If it is text, put it in quotes. If not, write ${value}.`;
      this.#report(warning('ambiguous-number', `${shown} is read as the number ${value}.`, { hint }));
    }
    return value;
  }

  #spelled(spelled: Spelled, guide: Guide): unknown {
    const { text, value } = spelled;
    if (guide.kind === 'any') return this.#untyped(spelled);
    if (guide === NUMBER_DEFAULT && spellsLong(text)) return text;
    if (guide.kind === 'array') return this.#single(spelled, guide.of);
    if (guide.kind === 'number' && numberIn(text) === undefined) return text;
    const takesText = accepts(guide, 'string');
    const takesAnyScalar = takesText && accepts(guide, 'number') && !(guide.kind === 'union' && guide.transformed);
    return this.value(takesAnyScalar || !accepts(guide, typeof value) ? text : value, guide);
  }

  #long(long: LongInteger, guide: Guide): unknown {
    if (guide.kind === 'array') return this.#single(long, guide.of);
    const takesAnything = guide.kind === 'any' || (guide.kind === 'union' && guide.options.includes(ANY));
    return takesAnything ? long : this.value(long.digits, guide);
  }

  #union(value: unknown, options: Guide[]): unknown {
    const meant = optionFor(options, value);
    if (meant) return this.value(value, meant);
    for (const option of options) {
      const converted = this.value(value, option);
      if (accepts(option, kindOf(converted))) return converted;
    }
    return value;
  }

  /** One value where a list is expected. An expression may give the list, and a map of other keys is no item of it. */
  #single(value: unknown, of: Guide): unknown {
    if (typeof value === 'string' && !this.data && value.includes('${{')) return value;
    if (isObject(value) && !(value instanceof Spelled) && (!accepts(of, 'object') || knownKeys(of, value) === 0)) {
      return this.value(value, ANY);
    }
    return value === '' ? [] : [this.#at(0, value, of)];
  }

  #list(list: unknown[], of: Guide): unknown[] {
    let result = list;
    for (let index = 0; index < list.length; index++) {
      const element = this.#at(index, list[index], of);
      if (element === list[index]) continue;
      if (result === list) result = list.slice();
      result[index] = element;
    }
    return result;
  }

  #record(members: Members, of: Guide): Members {
    let result = members;
    for (const key of Object.keys(members)) {
      // `name:` with nothing after it declares the name.
      const member = members[key] === null && of.kind === 'object' ? {} : this.#at(key, members[key], of);
      if (member === members[key]) continue;
      if (result === members) result = { ...members };
      put(result, key, member);
    }
    return result;
  }

  #object(members: Members, guide: ObjectGuide): Members {
    const keys = Object.keys(members);
    let result: Members | undefined;
    for (const [position, key] of keys.entries()) {
      const name = guide.fields.has(key) ? key : (guide.spellings.get(fold(key)) ?? key);
      const field = guide.fields.get(name);
      const given = members[key];
      // A null from an expression is not dropped: `approvers` or `cwd` must not fall to its default unnoticed.
      const empty = given === null && !this.data && field !== undefined && !accepts(field, 'null');
      const member = this.#at(name, given, field && !this.data ? refine(field, name, guide, members) : (field ?? ANY));
      if (!result && name === key && member === given && !empty) continue;
      result ??= Object.fromEntries(keys.slice(0, position).map((earlier) => [earlier, members[earlier]]));
      if (empty) continue;
      if (Object.hasOwn(result, name)) {
        const message = `"${name}" is given twice, in different spellings.`;
        this.#report(error('duplicate-key', message, { hint: 'Keep one of them.' }), key);
      }
      put(result, name, member);
    }
    return result ?? members;
  }
}

/** Never changes `value`: what needs no change is shared with the result. */
export function conform(value: unknown, guide: Guide, purpose: Purpose = 'document'): Checked<unknown> {
  const conformer = new Conformer(purpose);
  try {
    return { value: conformer.value(value, guide), diagnostics: conformer.diagnostics };
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return { diagnostics: thrown.diagnostics };
    throw thrown;
  }
}
