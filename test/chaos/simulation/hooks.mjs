// Module hooks that give the product stand-ins for Temporal's workflow API, the network and the estimator's trials.
const STAND_INS = [
  { file: 'workflow-api.ts', of: '@temporalio/workflow', within: '/workflows/' },
  { file: 'network.ts', of: '/outbound.js', within: '/src/adapters/http/' },
  { file: 'trials.ts', of: '/trials.js', within: '/src/engine/estimator/' },
];

export function resolve(specifier, context, next) {
  const standIn = STAND_INS.find(({ of, within }) => specifier.endsWith(of) && context.parentURL.includes(within));
  return next(standIn ? new URL(standIn.file, import.meta.url).href : specifier, context);
}
