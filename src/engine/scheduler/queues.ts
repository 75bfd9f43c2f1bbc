import { MinHeap } from '../heap.js';
import type { Node } from './state.js';

/** What a task lacks: `on` names the thing, and tasks that need the same `amount` of it stand in one line. */
export interface Need {
  on: string;
  amount: number;
}

interface Line extends Need {
  nodes: MinHeap<Node>;
}

const isQueued = (node: Node): boolean => node.stage === 'queued';

/**
 * The ready tasks, each in the line of the last thing that it lacked. A line is looked at only after that thing has
 * been released, and only as far as its first task that still lacks it, so an event costs the same in any plan.
 */
export class Queues {
  readonly #lines = new Map<string, Map<number, Line>>();
  readonly #awake = new Set<Line>();
  readonly #compare: (a: Node, b: Node) => number;

  constructor(compare: (a: Node, b: Node) => number) {
    this.#compare = compare;
  }

  add(node: Node): void {
    this.#awake.add(this.#park(node, { on: 'nothing', amount: 0 }));
  }

  wake(on: string): void {
    for (const line of this.#lines.get(on)?.values() ?? []) this.#awake.add(line);
  }

  first(on: string): Node | undefined {
    return this.#lines.get(on)?.get(0)?.nodes.peek(isQueued);
  }

  /** Takes out the best task that lacks nothing. */
  next(needOf: (node: Node) => Need | undefined): Node | undefined {
    for (let best = this.#best(); best; best = this.#best()) {
      const { line, node } = best;
      const need = needOf(node);
      if (need?.on === line.on && need.amount === line.amount) {
        this.#awake.delete(line);
        continue;
      }
      line.nodes.pop();
      if (!need) return node;
      this.#park(node, need);
    }
    return undefined;
  }

  #best(): { line: Line; node: Node } | undefined {
    let best: { line: Line; node: Node } | undefined;
    for (const line of this.#awake) {
      const node = line.nodes.peek(isQueued);
      if (!node) this.#awake.delete(line);
      else if (!best || this.#compare(node, best.node) < 0) best = { line, node };
    }
    return best;
  }

  #park(node: Node, { on, amount }: Need): Line {
    const lines = this.#lines.get(on) ?? new Map<number, Line>();
    const line = lines.get(amount) ?? { on, amount, nodes: new MinHeap(this.#compare) };
    this.#lines.set(on, lines.set(amount, line));
    line.nodes.push(node);
    return line;
  }
}
