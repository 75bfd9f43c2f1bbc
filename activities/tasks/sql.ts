import type { TaskHandler } from './handler.js';

export const sql: TaskHandler<'sql'> = async ({ inputs: { connection, query, params = [] }, services, signal }) => ({
  output: await services.databases.query(connection, { text: query, params }, signal),
});
