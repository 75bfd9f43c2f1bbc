import { type Checked, type Diagnostic, hasErrors } from '../../plan/diagnostics.js';
import { readDocument, readValue } from '../document/index.js';
import { checkDomain } from './check.js';
import { type Domain, domainSchema } from './schema.js';

export type { Domain } from './schema.js';

function checked(
  { value, diagnostics }: Checked<Domain>,
  locate: (found: Diagnostic[]) => Diagnostic[],
): Checked<Domain> {
  const all = value ? [...diagnostics, ...locate(checkDomain(value))] : diagnostics;
  return hasErrors(all) ? { diagnostics: all } : { value, diagnostics: all };
}

export function readDomainFile(content: string | Uint8Array, file?: string): Checked<Domain> {
  const document = readDocument(content, domainSchema, file);
  return checked(document, (found) => document.locate(found));
}

export function readDomainValue(value: unknown): Checked<Domain> {
  return checked(readValue(value, domainSchema), (found) => found);
}
