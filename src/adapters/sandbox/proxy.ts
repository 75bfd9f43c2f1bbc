// A contained program has no network. Its one way out is this proxy, on a socket of its own, which knows its hosts.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { BlockList, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type PrepareRequestFunctionResult, RequestError, Server } from 'proxy-chain';
import { hostAllowed } from '../../engine/hosts.js';
import { proxyFor } from '../outbound.js';
import { hostDenial, LOOPBACK_NAME, type Reach, refusalOf } from './reach.js';
import { isTemporal } from './own-servers.js';
import type { Project } from './view.js';

const MOST_DENIALS = 5;

export interface Proxy {
  denials: Set<string>;
  close(): Promise<void>;
}

/** What a host that is only matched by `*` must not lead to: this machine, and a cloud's metadata service. */
function nearAddresses(): { own: BlockList; linkLocal: BlockList } {
  const [own, linkLocal] = [new BlockList(), new BlockList()];
  own.addSubnet('127.0.0.0', 8);
  own.addSubnet('0.0.0.0', 8);
  own.addSubnet('::', 127, 'ipv6');
  for (const { address, family } of Object.values(networkInterfaces()).flatMap((each) => each ?? []))
    own.addAddress(address, family === 'IPv6' ? 'ipv6' : 'ipv4');
  linkLocal.addSubnet('169.254.0.0', 16);
  return { own, linkLocal };
}

export async function startProxy(socket: string, project: Project, reach: Reach): Promise<Proxy> {
  const denials = new Set<string>();
  function deny(denial: string): never {
    if (denials.size < MOST_DENIALS) denials.add(denial);
    throw new RequestError(`${denial}\n`, 403);
  }

  async function route(hostname: string, port: number, isHttp: boolean): Promise<PrepareRequestFunctionResult> {
    const url = new URL(`${isHttp ? 'http' : 'https'}://${hostname}:${port}`);
    // Before the name is looked up, since a name can carry data too.
    const refusal = refusalOf(reach, url);
    if (refusal) deny(refusal);
    const upstreamProxyUrl = proxyFor(project.env, url);
    const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ''), { all: true }).catch(() => []);
    const { own, linkLocal } = nearAddresses();
    const leadsTo = (list: BlockList): boolean =>
      addresses.some(({ address, family }) => list.check(address, family === 6 ? 'ipv6' : 'ipv4'));
    const isLocal = leadsTo(own) || LOOPBACK_NAME.test(url.hostname);
    if (await isTemporal(project, url, port, isLocal))
      deny(`The sandbox refused ${url.host}, which is the Temporal server. No setting allows that.`);
    const spelledOut = reach.hosts.filter((pattern) => !pattern.replace(/:\*$/, '').includes('*'));
    if ((isLocal || leadsTo(linkLocal)) && !hostAllowed(url, spelledOut)) deny(hostDenial(reach, url));
    if (upstreamProxyUrl) return { upstreamProxyUrl };
    const [first] = addresses;
    if (!first) throw new RequestError(`${url.hostname} was not found.\n`, 502);
    // The addresses that were judged, which a second look-up might not give.
    const pinned: LookupFunction = (_, { all }, done) =>
      all ? done(null, addresses) : done(null, first.address, first.family);
    return { dnsLookup: pinned as PrepareRequestFunctionResult['dnsLookup'] };
  }

  const proxy = new Server({ prepareRequestFunction: ({ hostname, port, isHttp }) => route(hostname, port, isHttp) });
  // proxy-chain takes a connection with no address for a dead one, and those of a Unix socket have none.
  proxy.server.prependListener('connection', (each) => Object.defineProperty(each, 'remoteAddress', { value: socket }));
  await once(proxy.server.listen(socket).unref(), 'listening');
  return { denials, close: () => proxy.close(true) };
}
