export { blobWorkflow } from './blob.js';
export { planWorkflow } from './plan.js';
export { taskWorkflow } from './task.js';
