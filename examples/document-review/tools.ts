import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { defineTool, PlanwrightError, z } from 'planwright';

export const FOLDER = 'made-up-documents';
const RISKY = ['unlimited liability', 'renews automatically'];

export const listDocuments = defineTool({
  name: 'list_documents',
  description: 'Lists the documents to review.',
  input: z.object({}),
  writes: false,
  run: (_, { workspace }) => readdir(join(workspace, FOLDER)),
});

export const reviewDocument = defineTool({
  name: 'review_document',
  description: 'Finds risky clauses in one document.',
  input: z.object({ name: z.string() }),
  output: z.object({ name: z.string(), risks: z.array(z.string()) }),
  writes: false,
  // It stands for a paid service. The amount is reserved before each call, and charged after it.
  costUsd: 0.002,
  async run({ name }, { workspace }) {
    const text = await readFile(join(workspace, FOLDER, basename(name)), 'utf8');
    if (text === '') throw new PlanwrightError('empty-document', `${name} is empty.`, { hint: 'Upload it again.' });
    return { name, risks: RISKY.filter((clause) => text.includes(clause)) };
  },
});
