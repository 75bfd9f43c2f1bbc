// Reads an intent domain, and a list of intents that were already chosen.
import { z } from 'zod';
import { type Checked, type Diagnostic, error, hasErrors } from '../plan/diagnostics.js';
import { isObject } from '../plan/json.js';
import { tooLarge } from '../plan/limits.js';
import { decodeText, readDocument, readValue } from '../sources/document/index.js';
import { checkDomain, findIntent, type IntentDomain, intentDomainSchema, unknownIntent } from './domain.js';
import { subIntentFor } from './evidence.js';
import { identifyIntents, selection, type Selection } from './identify.js';
import { distinct } from './repeats.js';
import { readMarkdownDomain } from './markdown.js';

export const MARKDOWN_BYTES = 512 * 1024;
export const NO_DEFINITIONS = 'Cannot build plan without intent definitions';

function checked(domain: IntentDomain, diagnostics: Diagnostic[]): Checked<IntentDomain> {
  return { value: hasErrors(diagnostics) ? undefined : domain, diagnostics };
}

function fromMarkdown(text: string, file?: string): Checked<IntentDomain> {
  if (text.length > MARKDOWN_BYTES)
    return { diagnostics: tooLarge(file ?? 'The intent domain', MARKDOWN_BYTES).diagnostics };
  const { domain, lines } = readMarkdownDomain(text);
  if (domain.intents.length === 0) {
    const hint = 'Give each intent a heading "## Intent: name", or list them under "intents:" in a YAML file.';
    return { diagnostics: [error('no-intents', `${NO_DEFINITIONS}: the file holds none.`, { file, hint })] };
  }
  const placed = checkDomain(domain).map(({ path, ...found }) => ({ ...found, file, line: lines[Number(path?.[1])] }));
  return checked(domain, placed);
}

/** Markdown, YAML or JSON. The file's name decides, and failing that its content. */
export function readIntentDomain(content: string | Uint8Array, file?: string): Checked<IntentDomain> {
  const text = typeof content === 'string' ? content.replace(/^\uFEFF/, '') : decodeText(content);
  const isData =
    /\.(?:ya?ml|jsonc?)$/i.test(file ?? '') ||
    (!/\.md$/i.test(file ?? '') && /^(?:intents:|\s?\{)/im.test(text.slice(0, 4096)));
  if (!isData || text.trim() === '') return fromMarkdown(text, file);
  const { value, diagnostics, locate } = readDocument(text, intentDomainSchema, file);
  return value ? checked(value, [...diagnostics, ...locate(checkDomain(value))]) : { diagnostics };
}

const texts = z.array(z.string()).default([]);

// Loose, since the entries come from another program, which adds keys of its own.
const chosenSchema = z.looseObject({
  intent: z.string(),
  sub_intent: z.string().nullish(),
  confidence: z.number().min(0).max(1).default(1),
  needs_confirmation: z.boolean().default(false),
  added_by: z.string().optional(),
  matched_patterns: texts,
  signals_matched: texts,
  rationale: z.string().default('Chosen by the caller.'),
});

/** `given` is a list of names or entries, by itself or under `selected_intents`. */
export async function readSelected(given: unknown, query: string, domain: IntentDomain): Promise<Checked<Selection[]>> {
  const list = isObject(given) ? (given['selected_intents'] ?? given['selectedIntents']) : given;
  if (!Array.isArray(list)) {
    const hint = 'Write it as {"selected_intents": [{"intent": "decide", "confidence": 0.9}]}, or as ["decide"].';
    return { diagnostics: [error('bad-selection', 'The selected intents are not a list.', { hint })] };
  }
  const entries = list.map((entry: unknown) => (typeof entry === 'string' ? { intent: entry } : entry));
  const { value, diagnostics } = readValue(entries, z.array(chosenSchema).max(1000));
  if (!value) return { diagnostics };
  const detected = await identifyIntents(query, domain);
  const selections = value.flatMap((entry): Selection[] => {
    const name = entry.sub_intent ?? entry.intent;
    const target = findIntent(domain, name);
    if (!target) {
      diagnostics.push(unknownIntent(domain, name, 'The selection'));
      return [];
    }
    const said = detected.find(({ intent, sub }) => intent === target.intent && (!target.sub || sub === target.sub));
    const sub = target.sub ?? said?.sub ?? subIntentFor(query, target.intent);
    const addedBy = /depend/i.test(entry.added_by ?? '') ? 'dependency' : 'caller';
    const { matched_patterns: patterns, signals_matched: signals, needs_confirmation: confirm } = entry;
    const chosen = selection({ ...target, sub }, entry.confidence, addedBy, entry.rationale);
    const byOwnName = findIntent(domain, entry.intent)?.sub !== undefined;
    return [
      { ...chosen, patterns, signals, confirm, clause: said?.clause ?? query, subject: said?.subject, byOwnName },
    ];
  });
  return { value: hasErrors(diagnostics) ? undefined : distinct(selections), diagnostics };
}
