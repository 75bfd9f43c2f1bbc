// Makes a command of an operation: its description and its options come from the table.
import { type Command, Option } from 'commander';
import { z } from 'zod';
import { type Input, type OperationName, OPERATIONS, perform, type Performed } from '../operations/index.js';
import { type Context, usageError } from '../operations/operation.js';
import {
  asCount,
  asId,
  asJson,
  asPosition,
  asSeconds,
  asUsd,
  collect,
  command,
  type CommonOptions,
} from './command.js';
import { withContext } from './connect.js';

interface Spelling<Name extends OperationName> {
  /** Such as `<run> [task]`. An argument fills the field of its name, if there is one. */
  usage: string;
  examples: [string, ...string[]];
  /** Flags other than `--FIELD <KIND>`, or `null` for a field that has none. */
  flags?: { [Field in keyof Input<Name>]?: string | null };
  /** Options that belong to the command line alone. */
  options?: Option[];
}

export interface Invocation<Name extends OperationName, Options> {
  /** The fields that arguments and flags have filled. */
  input: Input<Name>;
  args: string[];
  options: CommonOptions & Options;
  context: Context;
  /** Performs the operation on `input`, with these fields added. */
  perform: (more?: Partial<Input<Name>>) => Promise<Performed<Name>>;
}

/** A command names a file where an assistant may paste a plan, and one flag gives both kinds of input. */
const COMMON_FLAGS: Record<string, string | null> = {
  file: null,
  plan: null,
  inputs: null,
  inputFiles: null,
  budgetUsd: '--budget <usd>',
  acceptPlan: '--yes',
  by: '--by <name>',
  answerId: null,
  trigger: null,
};

const PLACEHOLDERS: Record<string, string> = { boolean: '', number: ' <count>', string: ' <text>' };

type Parser = (text: string, earlier: never) => unknown;

const PARSERS: Record<string, Parser> = {
  '<usd>': asUsd,
  '<count>': asCount,
  '<number>': asCount,
  '<n>': asPosition,
  '<seq>': asPosition,
  '<level>': asPosition,
  '<duration>': asSeconds,
  '<id>': asId,
  '<json>': asJson,
};

export function operationCommand<Name extends OperationName, Options = object>(
  parent: Command,
  name: Name,
  { usage, examples, flags, options: extra = [] }: Spelling<Name>,
  action: (invocation: Invocation<Name, Options>) => Promise<unknown>,
): Command {
  const { description, input: schema } = OPERATIONS[name];
  const fields: Record<string, z.ZodType> = schema.shape;
  // `triggers_fire` is `fire`, under `triggers`.
  const word = name.replace(`${parent.name()}_`, '');
  const target = command(parent, `${word} ${usage}`.trim(), description.replace(/\.( .*)?$/, ''), ...examples);
  const argumentNames = target.registeredArguments.map((argument) => argument.name());
  const spellings: Record<string, string | null | undefined> = { ...COMMON_FLAGS, ...flags };
  const fieldOptions = Object.entries(fields)
    .filter(([field]) => !argumentNames.includes(field) && spellings[field] !== null)
    .map(([field, type]) => ({ field, option: optionFor(field, type, spellings[field]) }));
  if ('inputs' in fields)
    target.option('--input <key=value>', 'a value for one of the inputs, or key=@file; repeatable', collect);
  for (const option of [...fieldOptions.map((one) => one.option), ...extra]) target.addOption(option);

  return target.action(() => {
    const options = target.optsWithGlobals();
    const given = [
      ...argumentNames.map((field, at) => [field, target.processedArgs[at]]),
      ...fieldOptions.map(({ field, option }) => [field, unboxed(option, options[option.attributeName()])]),
    ].filter(([field, value]) => field in fields && value !== undefined);
    const input = { ...Object.fromEntries(given), ...splitInputs(options['input']) } as Input<Name>;
    return withContext(options, async (context) => {
      await action({
        input,
        args: target.args,
        options: options as CommonOptions & Options,
        context,
        perform: (more) => perform(name, { ...input, ...more }, context),
      });
    });
  });
}

function optionFor(field: string, type: z.ZodType, spelling?: string | null): Option {
  const inner = 'innerType' in type.def ? (type.def.innerType as z.ZodType) : type;
  const { def } = inner;
  const flags = spelling ?? `--${field}${PLACEHOLDERS[def.type] ?? ' <json>'}`;
  const help = (type.description ?? '').replace(/^\w/, (letter) => letter.toLowerCase()).replace(/\.$/, '');
  const option = new Option(flags, def.type === 'array' ? `${help}; repeatable` : help);
  if (inner instanceof z.ZodEnum) option.choices(inner.options.map(String));
  if (inner instanceof z.ZodLiteral) option.choices([...inner.values].map(String));
  const parser: Parser | undefined = def.type === 'array' ? collect : PARSERS[flags.split(' ')[1] ?? ''];
  // Not wrapped, since `unboxed` knows a JSON option by its parser.
  if (parser) option.argParser(parser as (text: string, earlier: unknown) => unknown);
  return option.makeOptionMandatory(!type.safeParse(undefined).success);
}

function unboxed(option: Option, given: unknown): unknown {
  return option.parseArg === asJson ? (given as ReturnType<typeof asJson> | undefined)?.value : given;
}

function splitInputs(pairs?: string[]): Pick<Input<'run'>, 'inputs' | 'inputFiles'> {
  if (!pairs) return {};
  const texts = new Map<string, string>();
  for (const pair of pairs) {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw usageError(`--input ${pair} is not key=value.`, 'Write key=value, or key=@file.');
    texts.set(key, value);
  }
  const isFile = ([, text]: [string, string]): boolean => /^@[^@]/.test(text);
  const values = [...texts].filter((entry) => !isFile(entry));
  return {
    inputs: Object.fromEntries(values.map(([key, text]) => [key, text.replace(/^@@/, '@')])),
    inputFiles: Object.fromEntries([...texts].filter(isFile).map(([key, text]) => [key, text.slice(1)])),
  };
}
