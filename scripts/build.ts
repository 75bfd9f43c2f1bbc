import { join } from 'node:path';
import { compile, ROOT } from './compile.js';

await compile(join(ROOT, 'dist'));
