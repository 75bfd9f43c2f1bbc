// Loaded into a measured process with --import. At its exit it notes the most memory that it held, in megabytes.
import { appendFileSync } from 'node:fs';

process.on('exit', () => appendFileSync(process.env.PEAK_MEMORY_FILE, `${process.resourceUsage().maxRSS / 1024}\n`));
