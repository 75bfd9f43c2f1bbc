// `planwright validate` as a whole process.
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type BenchContext, figure, median, type Row, scaled, under } from './harness.js';
import { chainEdges, echoTask, echoTasks, randomEdges } from './plans.js';
import { inProject } from './project.js';

export function validateSmall(context: BenchContext): Promise<Row[]> {
  return inProject(context, {}, async (project) => {
    const reading = { ...echoTask(5), inputs: { text: 'Got ${{ tasks.t4.output.n }}' } };
    await writeFile(join(project.folder, 'small.yaml'), stringify({ tasks: [...echoTasks(randomEdges(5)), reading] }));
    const times: number[] = [];
    for (let run = 0; run < 11; run++) times.push((await project.cli('validate', 'small.yaml')).ms);
    return [under('`validate` on a small YAML file, whole process', median(times) / 1000, 0.4, 's')];
  });
}

export function validateLarge(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 1_000_000);
  return inProject(context, {}, async (project) => {
    async function validate(edges: number[][]): Promise<{ ms: number; peakMb: number }> {
      const file = join(project.folder, 'large.json');
      await writeFile(file, JSON.stringify({ tasks: echoTasks(edges) }));
      return project.cli('validate', file).finally(() => rm(file));
    }
    const rows: Row[] = [];
    for (const [shape, edgesOf] of [
      [`${count} tasks`, randomEdges],
      [`a chain ${count} deep`, chainEdges],
    ] as const) {
      const tenth = await validate(edgesOf(Math.ceil(size / 10)));
      const { ms, peakMb } = await validate(edgesOf(size));
      rows.push(
        under(`\`validate\` on ${shape}: time`, ms / 1000, 20, 's'),
        under(`\`validate\` on ${shape}: memory`, peakMb / 1024, 2, 'GB'),
        under(`\`validate\` on ${shape}: against a tenth`, ms / tenth.ms, 15, 'x', figure(tenth.ms / 1000, 's')),
      );
    }
    return rows;
  });
}
