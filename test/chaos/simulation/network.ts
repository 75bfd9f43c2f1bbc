export * from '../../../src/adapters/outbound.js';

/** The simulation puts its bank in the place of the global `fetch`. */
export const outboundFetch = () => fetch;
