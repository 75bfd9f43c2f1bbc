/** Like `Promise.all`, but fails only once every call has ended, so that none is billed after the round is closed. */
export async function settled<T>(calls: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(calls);
  return Promise.all(calls);
}
