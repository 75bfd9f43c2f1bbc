/** The console's page of a run, or of one of its questions. */
export function consoleLink(serverUrl: string, runId: string, taskId?: string): string {
  const run = `${serverUrl.replace(/\/$/, '')}/runs/${encodeURIComponent(runId)}`;
  return taskId === undefined ? run : `${run}/questions/${encodeURIComponent(taskId)}`;
}
