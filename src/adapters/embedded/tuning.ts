const DYNAMIC_CONFIG = [
  // The default of 20 polls a second costs 50 ms on every hop between tasks.
  'history.transferProcessorMaxPollRPS=1000',
  'system.enableActivityEagerExecution=true',
  'frontend.enableServerVersionCheck=false',
  // Otherwise any web page open on this machine could start a workflow.
  'frontend.httpAllowedHosts=["none.invalid"]',
];

const SEARCH_ATTRIBUTES = ['PlanwrightState=Keyword', 'PlanwrightWaiting=Int'];

/** Flags for `temporal server start-dev`. */
export const DEV_SERVER_FLAGS = [
  ...DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
  ...SEARCH_ATTRIBUTES.flatMap((attribute) => ['--search-attribute', attribute]),
];
