// The tool module of a cluster's workers, whichever build they run.
import { payTool } from './pay-tool.mjs';

export const pay = payTool(await import(`${process.env.CHAOS_BUILD}/index.js`), process.env.CHAOS_BANK);
