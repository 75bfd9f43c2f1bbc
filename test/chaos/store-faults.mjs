// Loaded into each worker. While the flag file says "full" the store's writes fail, and while it says "down" its reads too.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const { PLANWRIGHT_STORE: store, CHAOS_STORE_FLAG: flag } = process.env;

function failing(name, codes) {
  const real = fs.promises[name];
  fs.promises[name] = (path, ...rest) => {
    const code = String(path).startsWith(store) && codes[fs.readFileSync(flag, 'utf8')];
    return code ? Promise.reject(Object.assign(new Error(`${code}: injected`), { code })) : real(path, ...rest);
  };
}

failing('writeFile', { full: 'ENOSPC', down: 'EIO' });
failing('readFile', { down: 'EIO' });
syncBuiltinESMExports();
