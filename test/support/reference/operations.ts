// The table of operations, as the API and the MCP server offer it.
import { OPERATIONS } from '../../../operations/index.js';
import type { Operation } from '../../../operations/operation.js';
import { API } from '../../../server/api.js';
import { openApiDocument } from '../../../server/openapi.js';
import { ROLES } from '../../../src/contract/identity.js';
import { codeList } from './markdown.js';

export function routes(): string {
  const { paths } = openApiDocument() as { paths: Record<string, Record<string, { 'x-role'?: string }>> };
  const items = ROLES.flatMap((role) =>
    ['get', 'post'].flatMap((method) => {
      const allowed = Object.keys(paths).filter((path) => paths[path]![method]?.['x-role'] === role);
      const listed = codeList(allowed.map((path) => path.slice(API.length)).toSorted());
      return listed ? `- **${role}**, ${method.toUpperCase()}: ${listed}` : [];
    }),
  );
  return items.join('\n');
}

export function tools(): string {
  const all = Object.entries<Operation>(OPERATIONS);
  const names = (has: (operation: Operation) => boolean): string =>
    codeList(all.filter(([, operation]) => has(operation)).map(([name]) => name));
  const onlyReads = ({ role, readOnly = role === 'viewer' }: Operation): boolean => readOnly;
  return [
    `- **Tools that only read:** ${names(onlyReads)}`,
    `- **Tools that act:** ${names((operation) => !onlyReads(operation) && operation.personOnly !== true)}`,
    `- **Only with \`answerGates\`:** ${names(({ personOnly }) => personOnly === true)}`,
  ].join('\n');
}
