import { matchesPattern } from './catalog.js';

/** Whether a pattern, `host` or `host:port` with `*` for any text, covers the URL. One with no port covers them all. */
export function hostAllowed(url: URL, patterns: readonly string[]): boolean {
  const host = url.hostname.replace(/\.$/, '');
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return patterns.some((pattern) => {
    const [, name = '', wanted = '*'] = /^(.*?)\.?(?::(\d+|\*))?$/.exec(pattern) ?? [];
    // A URL holds its host in lower case and in punycode.
    const plain =
      !name.includes('*') && URL.canParse(`http://${name}`) ? new URL(`http://${name}`).hostname : name.toLowerCase();
    return matchesPattern(plain, host) && matchesPattern(wanted, port);
  });
}

/** The line that would allow it. */
export function hostRefusal(url: URL, patterns: readonly string[]): string {
  const hosts = [...patterns, url.hostname].map((host) => (/^[\w.-]+$/.test(host) ? host : `'${host}'`));
  return `Add "allow: { hosts: [${hosts.join(', ')}] }" to planwright.config.yaml.`;
}
