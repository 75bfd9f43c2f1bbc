import { join } from 'node:path';
import { type ContextInput, writeContext } from '../context.js';
import { detectDialect, phaseFilePath, selectPhase } from '../project.js';
import { writeAtomically } from '../../adapters/files.js';
import { loadProject } from './folder.js';

/** Adds to the project's CONTEXT file, or to a phase's, whatever it does not say yet. Gives the file's path. */
export async function saveContext(
  root: string,
  context: ContextInput,
  options: { phase?: string } = {},
): Promise<string> {
  const project = loadProject(root);
  const phase = options.phase === undefined ? undefined : selectPhase(project, options.phase);
  const dialect = detectDialect(project, phase);
  const file = phase ? phaseFilePath(phase, 'CONTEXT', dialect) : 'CONTEXT.md';
  await writeAtomically(join(root, file), writeContext(context, dialect, project.files.get(file)));
  return join(root, file);
}
