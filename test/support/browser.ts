// Chromium: `chromium` on PATH, or its path in CHROMIUM_BIN.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

export function launchChromium(): Promise<Browser> {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const folders = (process.env['PATH'] ?? '').split(delimiter);
  const onPath = folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env['CHROMIUM_BIN'] ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium was not found. Install it, or set CHROMIUM_BIN.');
  return chromium.launch({ executablePath });
}
