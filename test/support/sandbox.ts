// A contained project in a home folder of the test's own.
import { createServer } from 'node:https';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { script } from '../../activities/tasks/script.js';
import { listen, startHttpServer } from './http-server.js';
import { openProject } from './project.js';
import { createWorkspace, type Files } from './workspace.js';

export async function containedProject({
  files = {} as Files,
  home: inHome = {} as Files,
  env = {},
  ...config
}: any = {}) {
  const home = await createWorkspace(inHome);
  onTestFinished(home.remove);
  const project = await openProject({
    files: {
      'planwright.config.yaml': JSON.stringify({ sandbox: true, allow: { scripts: true }, ...config }),
      ...files,
    },
    env: { PATH: process.env.PATH, HOME: home.dir, ...env },
  });
  /** Gives the script's output, or its failure. */
  const sh = (run: string, inputs = {}, more = {}) =>
    project.run(script, { run, ...inputs }, more).catch((thrown) => thrown);
  return { ...project, home, sh };
}

export async function serverSaying(body: string) {
  const server = await startHttpServer(() => ({ body }));
  onTestFinished(server.close);
  return server;
}

export async function secureServerSaying(body: string, name: string) {
  const folder = await createWorkspace();
  onTestFinished(folder.remove);
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', 'key'];
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  await execa('openssl', ['req', '-x509', ...key, ...subject, '-out', 'cert'], { cwd: folder.dir });
  const certificate = await folder.read('cert');
  const server = await listen(
    createServer({ key: await folder.read('key'), cert: certificate }, (_, reply) => reply.end(body)) as any,
  );
  onTestFinished(server.close);
  return { ...server, certificate };
}
