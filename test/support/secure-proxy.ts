// The dev server speaks only plain gRPC. This puts TLS, client certificates and an API key in front of it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer, type IncomingHttpHeaders, type ServerHttp2Session } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';

/** Writes NAME.pem and NAME.key for `ca`, and for a `server` named temporal.test and a `client` that it signed. */
export async function createCertificates(cwd: string) {
  const create = (name: string, ...more: string[]) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    return execa('openssl', ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...more], { cwd });
  };
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  await create('ca');
  await create('server', ...signed, '-addext', 'subjectAltName=DNS:temporal.test');
  await create('client', ...signed, '-addext', 'extendedKeyUsage=clientAuth');
}

export async function startSecureProxy(
  target: string,
  folder: string,
  demands: { certificate?: boolean; apiKey?: string },
) {
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(join(folder, name)));
  const upstream = connect(`http://${target}`).on('error', () => {});
  const sessions = new Set<ServerHttp2Session>();
  let outage: { calls: number } | undefined;
  const server = createSecureServer({ ca, cert, key, requestCert: demands.certificate, rejectUnauthorized: true });
  server.on('session', (session) => sessions.add(session));
  server.on('stream', (stream, { authorization, ...headers }) => {
    stream.on('error', () => {});
    const refuse = (status: string, message: string) =>
      stream.respond(
        { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message },
        { endStream: true },
      );
    if (demands.apiKey && authorization !== `Bearer ${demands.apiKey}`) return refuse('16', 'Request unauthorized.');
    if (outage) {
      outage.calls++;
      return refuse('14', 'Unavailable.');
    }
    const request = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.close());
    let trailers: IncomingHttpHeaders = {};
    stream.on('close', () => request.close(8)).on('wantTrailers', () => stream.sendTrailers(trailers));
    request.on('trailers', (received) => (trailers = received));
    request.on('response', (reply) => {
      if (stream.closed) return;
      const whole = 'grpc-status' in reply;
      stream.respond(reply, { endStream: whole, waitForTrailers: !whole });
      if (!whole) request.pipe(stream);
    });
    stream.pipe(request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** From now on every call is counted, and refused in a way that clients retry. */
    beginOutage: () => (outage = { calls: 0 }),
    close() {
      for (const session of [upstream, ...sessions]) session.destroy();
      server.close();
    },
  };
}
