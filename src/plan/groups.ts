/** Among a gate's approvers, it marks the name of a group. */
export const GROUP_PREFIX = 'group:';
