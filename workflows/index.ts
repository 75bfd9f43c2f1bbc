export { blobWorkflow } from './blob.js';
export { noticeWorkflow } from './delivery.js';
export { interviewWorkflow } from './interview.js';
export { planWorkflow } from './plan.js';
export { taskWorkflow } from './task.js';
