// What the console reads. These follow its pages from release to release, and are no part of the API.
import { changes } from './changes.js';
import { questionCount, questions, runs } from './lists.js';
import { question } from './question.js';
import { auditFile, events, overview, planFile, review } from './run.js';
import { inputFile, planners, preview } from './start.js';
import { picture, task, tasks } from './tasks.js';

export const CONSOLE_READS = {
  changes,
  runs,
  questions,
  questionCount,
  question,
  overview,
  review,
  planFile,
  events,
  auditFile,
  picture,
  tasks,
  task,
  planners,
  preview,
  inputFile,
};
