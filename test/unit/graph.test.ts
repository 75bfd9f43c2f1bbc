import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { branchesOf, buildGraph, linkPlan, neighbours } from '../../src/engine/graph/index.js';
import { readPlanFile } from '../../src/sources/plan-file.js';

const planOf = (edges: Record<string, string[]>) => ({
  tasks: Object.entries(edges).map(([taskId, dependsOn]) => ({ taskId, type: 'llm' as const, dependsOn })),
});

describe('linkPlan', () => {
  const plan = readPlanFile(`
dependencies: [{ from: a, to: check }]
tasks:
  - { id: a, type: llm }
  - { id: b, type: llm, compensate: { type: llm, inputs: { prompt: "\${{ tasks.b.output }} \${{ tasks.a.output }}" } } }
  - { id: check, type: conditional, inputs: { if: tasks.b.output.ok, then: yes-1, else: no-1 } }
  - { id: yes-1, type: llm, forEach: tasks.a.output, dependsOn: b }
  - { id: no-1, type: llm, when: "\${{ tasks.a.output }}", inputs: { prompt: "\${{ tasks.missing.output }}" } }
  - { id: sub, type: workflow, inputs: { plan: { tasks: [], outputs: { x: "\${{ tasks.a.output }}" } } } }`).value!;

  it('lists references, branches and edges as dependencies', () => {
    const linked = linkPlan(plan);
    expect(linked.tasks.map((task) => task.dependsOn)).toEqual([
      undefined,
      ['a'],
      ['b', 'a'],
      ['b', 'a', 'check'],
      ['a', 'check'],
      undefined,
    ]);
    expect(linkPlan(structuredClone(linked))).toEqual(linked);
    expect(Object.fromEntries(branchesOf(plan))).toEqual({ 'yes-1': { check: true }, 'no-1': { check: false } });
  });
});

describe('buildGraph', () => {
  it('orders a graph exactly when it has no cycle, and otherwise shows a real one', () => {
    const edges = fc.array(fc.tuple(fc.nat(9), fc.nat(9)), { maxLength: 14 });
    fc.assert(
      fc.property(edges, (pairs) => {
        const needs = (node: number) => pairs.filter(([to]) => to === node).map(([, from]) => from);
        const plan = planOf(
          Object.fromEntries(Array.from({ length: 10 }, (_, node) => [node, needs(node).map(String)])),
        );
        const { graph, diagnostics } = buildGraph(plan);
        expect(diagnostics.length === 0).toBe(graph !== undefined);
        for (const { message } of diagnostics) {
          const path = /: (.*)\.$/.exec(message)![1].split(' -> ').map(Number);
          expect(path.at(-1)).toBe(path[0]);
          expect(path.slice(1).every((from, step) => needs(path[step]).includes(from))).toBe(true);
        }
        if (!graph) return;
        expect(new Set(graph.order).size).toBe(10);
        for (const [to, from] of pairs) {
          expect(graph.order.indexOf(from)).toBeLessThan(graph.order.indexOf(to));
          expect(neighbours(graph.successors, from).filter((node) => node === to)).toHaveLength(1);
          expect(neighbours(graph.predecessors, to)).toContain(from);
        }
      }),
      { seed: 4, numRuns: 300 },
    );
  });

  it("keeps the plan's order when that is possible", () => {
    expect([...buildGraph(planOf({ a: [], b: ['a'], c: [], d: ['c', 'a'] })).graph!.order]).toEqual([0, 1, 2, 3]);
  });

  it('follows a chain deeper than any call stack, and abridges a cycle as long', () => {
    const length = 100_000;
    const chain = (last: string[]) => ({
      tasks: Array.from({ length }, (_, i) => ({
        taskId: `t${i}`,
        type: 'llm' as const,
        dependsOn: i + 1 < length ? [`t${i + 1}`] : last,
      })),
    });
    expect(buildGraph(chain([])).graph?.order[0]).toBe(length - 1);
    expect(buildGraph(chain(['t0'])).diagnostics).toMatchObject([
      { message: expect.stringMatching(/t19 -> \(99980 more\) -> t0\.$/) },
    ]);
  });
});
