/** The code of a system error, such as ENOENT, or of the first of its causes that has one. */
export function codeOf(thrown: unknown): string {
  if (!(thrown instanceof Error)) return '';
  return 'code' in thrown && typeof thrown.code === 'string' ? thrown.code : codeOf(thrown.cause);
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
export function reasonOf(thrown: unknown): string {
  if (!(thrown instanceof Error)) return String(thrown);
  return thrown.cause instanceof Error ? reasonOf(thrown.cause) : thrown.message || codeOf(thrown);
}

/** Whether the failure came before a byte of the request could be sent. */
export function neverConnected(thrown: unknown): boolean {
  if (/^Proxy response \(\d+\)/.test(reasonOf(thrown))) return true;
  return /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/.test(codeOf(thrown));
}

export const HOW_TO_TRUST = 'Check the address, or name your certificate authority in NODE_EXTRA_CA_CERTS.';

export function isUntrusted(thrown: unknown): boolean {
  return /CERT|UNABLE_TO_VERIFY|^ERR_SSL_WRONG_VERSION/.test(codeOf(thrown));
}
