import type { TaskHandler } from './handler.js';

/** The scheduler skips the branch that the result does not choose. */
export const conditional: TaskHandler<'conditional'> = ({ inputs }) => ({ output: { result: inputs.if } });
