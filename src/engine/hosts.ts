import { matchesPattern } from './catalog.js';

function partsOf(pattern: string): [name: string, port: string] {
  const [, name = '', port = '*'] = /^(.*?)\.?(?::(\d+|\*))?$/.exec(pattern) ?? [];
  // A URL holds its host in lower case and in punycode.
  const isPlain = !name.includes('*') && URL.canParse(`http://${name}`);
  return [isPlain ? new URL(`http://${name}`).hostname : name.toLowerCase(), port];
}

function covered([host, port]: [string, string], patterns: readonly string[]): boolean {
  return patterns.map(partsOf).some(([name, wanted]) => matchesPattern(name, host) && matchesPattern(wanted, port));
}

/** Whether a pattern, `host` or `host:port` with `*` for any text, covers the URL. One with no port covers them all. */
export function hostAllowed(url: URL, patterns: readonly string[]): boolean {
  return covered([url.hostname.replace(/\.$/, ''), url.port || (url.protocol === 'https:' ? '443' : '80')], patterns);
}

/** Whether every host that `pattern` allows is allowed by one of `patterns` too. */
export function patternCovered(pattern: string, patterns: readonly string[]): boolean {
  return covered(partsOf(pattern), patterns);
}

/** As YAML. */
export function hostList(patterns: readonly string[]): string {
  return `[${patterns.map((host) => (/^[\w.-]+$/.test(host) ? host : `'${host}'`)).join(', ')}]`;
}

/** The line that would allow it. */
export function hostRefusal(url: URL, patterns: readonly string[]): string {
  return `Add "allow: { hosts: ${hostList([...patterns, url.hostname])} }" to planwright.config.yaml.`;
}

/** With an expression in a URL, the host is known only if the path has begun by then. */
export function knownUrl(text: string): string | undefined {
  return text.includes('${{') ? /^[^/]*\/\/[^/?#]*[/?#]/.exec(text.slice(0, text.indexOf('${{')))?.[0] : text;
}

export interface Fault {
  message: string;
  hint: string;
}

export function boundTo(secret: string, hosts: readonly string[]): string {
  return `The secret ${secret} is bound to ${hosts.join(', ')}`;
}

/** Why a bound secret may not go to the URL, if it may not. */
export function unboundHost(secret: string, hosts: readonly string[], url: URL): Fault | undefined {
  if (hostAllowed(url, hosts)) return undefined;
  const line = `secrets: [{ name: ${secret}, hosts: ${hostList([...hosts, url.host])} }]`;
  return {
    message: `${boundTo(secret, hosts)}, and may not go to ${url.host}.`,
    hint: `If it should, write "${line}" in planwright.config.yaml.`,
  };
}
