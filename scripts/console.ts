// Builds the console into a folder: one page, and assets whose names hold a hash of their content.
import { cp, readFile, writeFile } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const SOURCE = fileURLToPath(new URL('../console', import.meta.url));

export async function buildConsole(outDir: string): Promise<void> {
  const { metafile } = await build({
    entryPoints: [join(SOURCE, 'main.tsx')],
    outdir: join(outDir, 'assets'),
    entryNames: '[name]-[hash]',
    publicPath: '/assets',
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox128', 'safari17.5'],
    loader: { '.woff2': 'file' },
    legalComments: 'linked',
    metafile: true,
  });
  const files = Object.keys(metafile.outputs).map((path) => basename(path));
  const page = await readFile(join(SOURCE, 'index.html'), 'utf8');
  const named = (name: string): string => files.find((file) => extname(file) === extname(name))!;
  await writeFile(join(outDir, 'index.html'), page.replace(/main\.(css|js)/g, named));
  await cp(join(SOURCE, 'icon.svg'), join(outDir, 'icon.svg'));
  await cp(
    join(SOURCE, '../node_modules/@fontsource-variable/inter/LICENSE'),
    join(outDir, 'assets/inter-LICENSE.txt'),
  );
}
