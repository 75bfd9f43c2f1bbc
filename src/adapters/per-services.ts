import type { Services } from './services.js';

/** Opens something once for each `Services`, which is part of the public surface and so does not grow. */
export function perServices<T>(open: (services: Services) => T): (services: Services) => T {
  const opened = new WeakMap<Services, T>();
  return (services) => {
    if (!opened.has(services)) opened.set(services, open(services));
    return opened.get(services)!;
  };
}
