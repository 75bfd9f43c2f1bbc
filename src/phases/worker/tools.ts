import { dirname } from 'node:path';
import { z } from 'zod';
import { loadProject } from '../io/folder.js';
import { openProbe, requireScripts } from '../io/probe.js';
import { writeChanges } from '../io/write.js';
import type { Services } from '../../adapters/services.js';
import { defineTool, type Tool } from '../../adapters/define-tool.js';
import { resolveInside } from '../../adapters/workspace.js';
import { innerPath } from '../planning/proposal.js';
import { detectDialect, phaseFilePath, selectPhase } from '../project.js';
import { readVerification, writeVerification } from '../verification.js';
import { verifyPhase } from '../verify.js';
import { runTools, TRAITS } from './run-tools.js';

export function phaseTools(services: Services): Tool[] {
  const write = defineTool({
    ...TRAITS,
    name: 'phase_write',
    description: 'Writes files of a planning folder, unless one was edited since it was read.',
    input: z.object({
      dir: z.string(),
      files: z.array(
        z.object({ path: innerPath.regex(/\.(?:md|json)$/), content: z.string(), replaces: z.string().nullable() }),
      ),
    }),
    run: ({ dir, files }) => writeChanges(services, dir, files),
  });
  const verify = defineTool({
    ...TRAITS,
    name: 'phase_verify',
    description: "Checks a phase's must-haves against the code, and writes its VERIFICATION file.",
    input: z.object({ dir: z.string(), phase: z.string(), confirmedBy: z.string().optional() }),
    async run({ dir, phase: wanted, confirmedBy }, { signal }) {
      requireScripts(services);
      const root = await resolveInside(services, dir, 'enter');
      const project = loadProject(root);
      const phase = selectPhase(project, wanted);
      const dialect = detectDialect(project, phase);
      const path = phaseFilePath(phase, 'VERIFICATION', dialect);
      const earlier = project.files.get(path);
      const previous = earlier === undefined ? undefined : readVerification(earlier);
      const findings = await verifyPhase(phase, await openProbe(services, dirname(root), signal), {
        confirmedBy,
        overrides: previous?.overrides,
      });
      const content = writeVerification(phase, findings, dialect, { at: new Date().toISOString(), previous });
      return { phase: phase.number, ...findings, ...(await writeChanges(services, dir, [{ path, content }])) };
    },
  });
  return [write, verify, ...runTools(services)];
}
