// The hosts that one contained program may reach.
import { hostAllowed, hostList, unboundHost } from '../../engine/hosts.js';

export const LOOPBACK_NAME = /^(?:localhost|127\.0\.0\.1|\[::1\])$/;

export interface Reach {
  /** As configured. */
  listed: string[];
  /** Those, and the ones that the program needs by its nature. */
  hosts: string[];
  /** The bound secrets that it holds, with their hosts. It reaches only what all of them allow. */
  bound: [name: string, hosts: string[]][];
}

export function hostDenial({ listed }: Reach, url: URL): string {
  const line = `sandbox: { hosts: ${hostList([...listed, url.host])} }`;
  return `The sandbox refused a connection to ${url.host}. To allow it, add "${line}" to planwright.config.yaml.`;
}

export function refusalOf(reach: Reach, url: URL): string | undefined {
  for (const [name, hosts] of reach.bound) {
    const fault = unboundHost(name, hosts, url);
    if (fault) return `The sandbox refused a connection. ${fault.message} ${fault.hint}`;
  }
  return hostAllowed(url, reach.hosts) ? undefined : hostDenial(reach, url);
}

export interface Loopback {
  /** Ports of this machine that appear inside under the same number, for programs that know nothing of proxies. */
  forwarded: URL[];
  /** Whether every port is listed. If not, `localhost` is the sandbox's own, where tests start their servers. */
  whole: boolean;
}

export function loopbackOf(reach: Reach): Loopback {
  const local = (patterns: string[]): { name: string; port: string }[] =>
    patterns
      .map((pattern) => /^(.*?)(?::(\d+|\*))?$/.exec(pattern.toLowerCase()) ?? [])
      .map(([, name = '', port = '*']) => ({ name, port }))
      .filter(({ name }) => LOOPBACK_NAME.test(name));
  const urls = local([...reach.hosts, ...reach.bound.flatMap(([, hosts]) => hosts)])
    .map(({ name, port }) => `http://${name}:${port}`)
    .filter((text) => URL.canParse(text))
    .map((text) => new URL(text));
  const allowed = urls.filter((url) => url.port !== '' && !refusalOf(reach, url));
  return {
    forwarded: [...new Map(allowed.map((url) => [url.port, url])).values()],
    whole: local(reach.hosts).some(({ port }) => port === '*'),
  };
}
