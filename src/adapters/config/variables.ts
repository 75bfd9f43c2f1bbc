// `${NAME}` and `${NAME:-fallback}`, as in .mcp.json. They are filled in at the last moment, so a `Config` holds no key.
import { z } from 'zod';
import { PlanwrightError } from '../../plan/failure.js';
import { mapValues, own } from '../../plan/json.js';

export type Env = Readonly<Record<string, string | undefined>>;

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

export function variablesIn(text: string): string[] {
  return [...text.matchAll(VARIABLE)].map(([, name = '']) => name);
}

export function expandVariables(text: string, env: Env, setting: string): string {
  return text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
    const value = own(env, name) || fallback;
    if (value !== undefined) return value;
    throw new PlanwrightError('missing-secret', `${setting} needs the variable ${name}, which is not set.`, {
      hint: `Set ${name} in the worker's environment and restart the worker.`,
    });
  });
}

export function expandValues(
  texts: Record<string, string> | undefined,
  env: Env,
  setting: string,
): Record<string, string> {
  return mapValues(texts, (text) => expandVariables(text, env, setting));
}

export const variable = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable, not its value');
