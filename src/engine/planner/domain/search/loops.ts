import { NONE } from './problem.js';

/**
 * By node, a number that it shares with the nodes that it both reaches and is reached by, or NONE if there are none.
 * Tarjan's algorithm, with its own stack.
 */
export function findLoops(successors: number[][]): Int32Array {
  const loop = new Int32Array(successors.length).fill(NONE);
  const index = new Int32Array(successors.length).fill(NONE);
  const low = new Int32Array(successors.length);
  const nextEdge = new Int32Array(successors.length);
  const closed = new Uint8Array(successors.length);
  const open: number[] = [];
  const path: number[] = [];
  let visited = 0;

  const enter = (node: number): void => {
    index[node] = visited;
    low[node] = visited;
    visited++;
    open.push(node);
    path.push(node);
  };
  const close = (root: number): void => {
    const members = open.splice(open.lastIndexOf(root));
    const loops = members.length > 1 || successors[root]!.includes(root);
    for (const member of members) {
      closed[member] = 1;
      if (loops) loop[member] = root;
    }
  };

  for (let start = 0; start < successors.length; start++) {
    if (index[start] === NONE) enter(start);
    for (let node = path.at(-1); node !== undefined; node = path.at(-1)) {
      const next = successors[node]![nextEdge[node]!++];
      if (next === undefined) {
        path.pop();
        const parent = path.at(-1);
        if (parent !== undefined) low[parent] = Math.min(low[parent]!, low[node]!);
        if (low[node] === index[node]) close(node);
      } else if (index[next] === NONE) enter(next);
      else if (!closed[next]) low[node] = Math.min(low[node]!, index[next]!);
    }
  }
  return loop;
}
