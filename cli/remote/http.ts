// Calls to `planwright serve`, whose failures become the errors that the same command would meet without it.
import { outboundFetch } from '../../src/adapters/outbound.js';
import type { Code } from '../../src/plan/codes.js';
import { type Diagnostic, messageOf } from '../../src/plan/diagnostics.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { writeJson } from '../../src/plan/json-text.js';
import { asText, isObject, parsedOrText } from '../../src/plan/json.js';
import type { Login } from './login-file.js';

interface Refusal {
  error: { code: Code; message: string; hint?: string };
  diagnostics: Diagnostic[];
}

export class Server {
  constructor(readonly login: Omit<Login, 'token'> & { token?: string }) {}

  get<T>(path: string, query: object = {}): Promise<T> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, asText(value)]));
    return this.#call(`${path}?${search.toString()}`);
  }

  post<T>(path: string, body: object = {}): Promise<T> {
    return this.#call(path, writeJson(body));
  }

  async #call<T>(path: string, body?: string): Promise<T> {
    const { url, token } = this.login;
    const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
    const unreachable = (thrown: unknown): never => {
      throw this.#noAnswer(messageOf((thrown as Error).cause ?? thrown), body !== undefined);
    };
    const method = body === undefined ? 'GET' : 'POST';
    const response = await outboundFetch(process.env)(url + path, { method, headers, body }).catch(unreachable);
    const reply = parsedOrText(await response.text().catch(unreachable));
    const { status } = response;
    if (typeof reply === 'string') throw this.#noAnswer(`the reply, with status ${status}, is not JSON`, status >= 500);
    if (response.ok || (isObject(reply) && 'verdict' in reply)) return reply as T;
    if (!isObject(reply) || !isObject(reply['error'])) throw this.#noAnswer(`the reply has status ${status}`, false);
    const { error, diagnostics } = reply as unknown as Refusal;
    if (status === 401) {
      const hint = `Run \`planwright login ${url}\`, or check PLANWRIGHT_TOKEN.`;
      throw new PlanwrightError('not-signed-in', `${url}: ${error.message}`, { hint });
    }
    const retryable = status === 429 || status === 503;
    throw new PlanwrightError(error.code, error.message, { hint: error.hint, diagnostics, retryable });
  }

  #noAnswer(reason: string, mayHaveArrived: boolean): PlanwrightError {
    const unsure = mayHaveArrived ? 'If it was cut off, `planwright status` shows whether it took effect. ' : '';
    const leave = 'Commands go there until you run `planwright logout` and unset PLANWRIGHT_SERVER.';
    return new PlanwrightError('no-server', `No Planwright server answers at ${this.login.url}: ${reason}.`, {
      hint: this.login.token ? unsure + leave : 'Check the address, and that `planwright serve` is running.',
      retryable: true,
    });
  }
}
