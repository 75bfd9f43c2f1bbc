export { blobWorkflow } from './blob.js';
export { interviewWorkflow } from './interview.js';
export { planWorkflow } from './plan.js';
export { taskWorkflow } from './task.js';
