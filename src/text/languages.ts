import { own } from '../plan/json.js';

/** By file extension. */
export const LANGUAGES: Record<string, string> = {
  ts: 'TypeScript',
  tsx: 'TypeScript',
  js: 'JavaScript',
  jsx: 'JavaScript',
  mjs: 'JavaScript',
  cjs: 'JavaScript',
  py: 'Python',
  go: 'Go',
  rs: 'Rust',
  java: 'Java',
  kt: 'Kotlin',
  rb: 'Ruby',
  php: 'PHP',
  cs: 'C#',
  c: 'C',
  cc: 'C++',
  cpp: 'C++',
  swift: 'Swift',
  ex: 'Elixir',
  scala: 'Scala',
  sh: 'shell',
  sql: 'SQL',
  tf: 'Terraform',
  vue: 'Vue',
  svelte: 'Svelte',
};

export function languageOf(path: string): string | undefined {
  return own(LANGUAGES, path.slice(path.lastIndexOf('.') + 1));
}
