// Two rules that oxlint lacks. It is JavaScript because oxlint loads it with Node, and Node 20 cannot run TypeScript.
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** `['src', 'plan', 'json']` for both `ROOT/src/plan/json.ts` and its import as `.js`. */
const namesTo = (path) =>
  relative(ROOT, path)
    .replace(/\.[jt]sx?$/, '')
    .split(sep);

/** Why the one module may not import the other, judged in the folder where their paths part. */
function refusal(orders, importer, imported) {
  const depth = importer.findIndex((name, at) => name !== imported[at]);
  const parent = importer.slice(0, depth).join('/') || '.';
  const order = orders[parent]?.split(' < ');
  if (depth < 0 || !order) return undefined;
  const unlisted = [importer, imported].find((names) => names.length > depth + 1 && !order.includes(names[depth]));
  if (unlisted) return `The folder ${unlisted[depth]} has no place in the order of "${parent}".`;
  const [own, other] = [importer, imported].map((names) => order.indexOf(names[depth]));
  return own >= 0 && other > own ? `${order[own]} lies below ${order[other]}, and may not import it.` : undefined;
}

/** Takes, for a folder, the order of what it holds: `low < high`. Every subfolder must be named, and files may be. */
const layers = {
  meta: { schema: [{ type: 'object', additionalProperties: { type: 'string' } }] },
  create({ filename, options: [orders], report }) {
    const check = ({ source }) => {
      if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const message = refusal(orders, namesTo(filename), namesTo(join(dirname(filename), source.value)));
      if (message) report({ node: source, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    };
  },
};

const noAssignmentInExpression = {
  create: ({ report }) => ({
    AssignmentExpression(node) {
      const parent = node.parent.type === 'SequenceExpression' ? node.parent.parent : node.parent;
      const isStatement =
        parent.type === 'ExpressionStatement' || (parent.type === 'ForStatement' && parent.test !== node);
      if (!isStatement) report({ node, message: 'Give the assignment a statement of its own.' });
    },
  }),
};

export default {
  meta: { name: 'planwright' },
  rules: { layers, 'no-assignment-in-expression': noAssignmentInExpression },
};
