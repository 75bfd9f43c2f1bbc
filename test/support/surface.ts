// What a program can see of the package: its commands, and the types behind its exports.
import type { Command } from 'commander';
import { type Checker, type Signature, SignatureKind, SymbolFlags, type Type, TypeFlags } from 'typescript/sync';

/** One line for each command, alias, argument, flag and choice, such as `phase plan --budget <>`. */
export function commandLines(command: Command, parents: string[] = []): string[] {
  const path = [...parents, command.name()];
  const slot = (required: boolean, variadic: boolean) =>
    (required ? '<' : '[') + (variadic ? '...' : '') + (required ? '>' : ']');
  const flags = command.options.flatMap(({ long, short, required, optional, variadic, argChoices = [] }) => {
    const value = required || optional ? ` ${slot(required, variadic)}` : '';
    const spellings = [long, short].flatMap((name) => (name ? `${name}${value}` : []));
    return [...spellings, ...argChoices.map((choice) => `${long}=${choice}`)];
  });
  const operands = command.registeredArguments.flatMap(({ required, variadic, argChoices = [] }, index) => {
    const facts = [
      'is taken',
      !required && 'may be left out',
      variadic && 'repeats',
      ...argChoices.map((one) => `may be ${one}`),
    ];
    return facts.flatMap((fact) => (fact ? `argument ${index + 1} ${fact}` : []));
  });
  const demanded = [
    ...command.registeredArguments.flatMap(({ required }, index) => (required ? `needs argument ${index + 1}` : [])),
    ...command.options.flatMap(({ mandatory, long }) => (mandatory ? `needs ${long}` : [])),
  ];
  const aliases = command.aliases().map((alias) => `alias ${alias}`);
  return [
    path.join(' '),
    ...[...aliases, ...operands, ...flags, ...demanded].map((fact) => `${path.join(' ')}: ${fact}`),
    ...command.commands.flatMap((child) => commandLines(child, path)),
  ];
}

/** Who makes the value: the program that uses the package (`in`), or the package (`out`). */
type Flow = 'in' | 'out';

const ANYTHING = TypeFlags.Any | TypeFlags.Unknown;
const ABSENT = TypeFlags.Undefined | TypeFlags.Void;
const STRUCTURED = TypeFlags.Object | TypeFlags.Intersection;

const members = (type: Type) => (type.isUnionType() ? type.getTypes() : [type]);
const isGeneric = (type: Type) => members(type).some(({ flags }) => flags & TypeFlags.InstantiableNonPrimitive);
const isOptional = ({ flags }: { flags: SymbolFlags }) => Boolean(flags & SymbolFlags.Optional);

/**
 * What a program written against the module `released` would miss in `current`. Plain assignability will not do: it
 * lets an optional field vanish, and refuses both a new status and any class that has a private member.
 */
export function breakingChanges(
  checker: Checker,
  released: Parameters<Checker['getExportsOfModule']>[0],
  current: typeof released,
): string[] {
  const compared = new Map<string, string[]>();
  const show = (type: Type) => checker.typeToString(type).slice(0, 80);
  const isLibrary = (type: Type) => type.getSymbol()?.declarations.some(({ path }) => path.includes('node_modules'));

  function compare(old: Type, now: Type, flow: Flow, where: string): string[] {
    // A type parameter stands for the program's own type, so there is nothing of ours in it to compare.
    if (old.id === now.id || (isGeneric(old) && isGeneric(now))) return [];
    const key = `${old.id} ${now.id} ${flow}`;
    if (!compared.has(key)) {
      // A type that contains itself is taken to be unchanged until something else in it shows otherwise.
      compared.set(key, []);
      compared.set(key, [...new Set(compareUnions(old, now, flow, where))]);
    }
    return compared.get(key)!;
  }

  function compareUnions(old: Type, now: Type, flow: Flow, where: string): string[] {
    if ((flow === 'in' ? now : old).flags & ANYTHING) return [];
    const [olds, nows] = [members(old), members(now)];
    const lost = olds.flatMap((one) => {
      if (flow === 'out' && one.flags & ABSENT) return [];
      const candidates = one.flags & STRUCTURED ? nows.filter(({ flags }) => flags & STRUCTURED) : [];
      if (candidates.length === 0)
        return checker.isTypeAssignableTo(one, now) ? [] : [`${where} is no longer ${show(one)}`];
      if (olds.length === 1 && nows.length === 1) return compareObjects(one, now, flow, where);
      return candidates.map((other) => compare(one, other, flow, where)).toSorted((a, b) => a.length - b.length)[0]!;
    });
    if (flow === 'in' || old.flags & ABSENT) return lost;
    // One more status or variant is an addition. Another kind of value, such as `undefined`, is not.
    const isFamiliar = (one: Type) =>
      olds.some(({ flags }) => flags & one.flags & (STRUCTURED | TypeFlags.Literal)) ||
      checker.isTypeAssignableTo(one, old);
    return [...lost, ...nows.filter((one) => !isFamiliar(one)).map((one) => `${where} may now be ${show(one)}`)];
  }

  function compareObjects(old: Type, now: Type, flow: Flow, where: string): string[] {
    if (old.isTypeReference() && now.isTypeReference() && (old.isTupleType() || isLibrary(old))) {
      const [olds, nows] = [checker.getTypeArguments(old), checker.getTypeArguments(now)];
      if (old.getTarget().id === now.getTarget().id)
        return olds.flatMap((one, at) => compare(one, nows[at]!, flow, where));
    }
    if (isLibrary(old) && !old.isMappedType()) {
      const fits = flow === 'in' ? checker.isTypeAssignableTo(old, now) : checker.isTypeAssignableTo(now, old);
      if (fits) return [];
      if (old.isTypeReference() || old.isClassOrInterface()) return [`${where} is no longer ${show(old)}`];
    }
    const indexes = old.getIndexInfos().flatMap(({ keyType, valueType }) => {
      const index = now.getIndexInfos().find((info) => info.keyType.id === keyType.id);
      return index
        ? compare(valueType, index.valueType, flow, `${where}[]`)
        : [`${where} takes no ${show(keyType)} key`];
    });
    const signatures = [SignatureKind.Call, SignatureKind.Construct].flatMap((kind) =>
      checker.getSignaturesOfType(old, kind).flatMap((signature) => {
        const attempts = checker
          .getSignaturesOfType(now, kind)
          .map((other) => compareCalls(signature, other, flow, where));
        return attempts.toSorted((a, b) => a.length - b.length)[0] ?? [`${where} cannot be called`];
      }),
    );
    return [...compareProperties(old, now, flow, where), ...indexes, ...signatures];
  }

  function compareProperties(old: Type, now: Type, flow: Flow, where: string): string[] {
    const changed = old.getProperties().flatMap((property) => {
      const [type, kept] = [checker.getTypeOfSymbol(property), now.getProperty(property.name)];
      // Declarations give a private member no type, and symbol keys are spelt anew in each program.
      if (type.flags & TypeFlags.Any || /^(#|__[#@])/.test(property.name)) return [];
      const path = `${where}.${property.name}`;
      if (!kept) return type.flags & ABSENT ? [] : [`${path} is gone`];
      return compare(type, checker.getTypeOfSymbol(kept), flow, path);
    });
    // A program does not write an instance of our classes: it passes on one that it was given.
    if (flow === 'out' || (old.getSymbol()?.flags ?? 0) & SymbolFlags.Class) return changed;
    const demanded = now.getProperties().filter((property) => {
      const before = old.getProperty(property.name);
      return !isOptional(property) && (!before || isOptional(before));
    });
    return [...changed, ...demanded.map(({ name }) => `${where}.${name} is now required`)];
  }

  function compareCalls(old: Signature, now: Signature, flow: Flow, where: string): string[] {
    const [olds, nows] = [old.getParameters(), now.getParameters()];
    const parameters = olds.flatMap((_, at) => {
      const path = `${where}(${at + 1})`;
      if (!nows[at]) return [`${path} is gone`];
      return compare(
        checker.getParameterType(old, at),
        checker.getParameterType(now, at),
        flow === 'in' ? 'out' : 'in',
        path,
      );
    });
    const added = flow === 'out' && !now.hasRestParameter ? nows.slice(olds.length) : [];
    const demanded = added.filter(
      (_, at) =>
        !checker.isTypeAssignableTo(checker.getUndefinedType(), checker.getParameterType(now, olds.length + at)),
    );
    return [
      ...parameters,
      ...demanded.map(({ name }) => `${where} now needs the argument ${name}`),
      ...compare(old.getReturnType(), now.getReturnType(), flow, `${where}()`),
    ];
  }

  const resolved = (symbol: typeof released) =>
    symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const exported = new Map(checker.getExportsOfModule(current).map((symbol) => [symbol.name, resolved(symbol)]));
  const changes = checker.getExportsOfModule(released).flatMap((symbol) => {
    const [old, now] = [resolved(symbol), exported.get(symbol.name)];
    if (!now) return [`${symbol.name} is not exported`];
    const meanings = [
      { flag: SymbolFlags.Value, typeOf: (one: typeof old) => checker.getTypeOfSymbol(one) },
      { flag: SymbolFlags.Type, typeOf: (one: typeof old) => checker.getDeclaredTypeOfSymbol(one) },
    ];
    return meanings.flatMap(({ flag, typeOf }) =>
      old.flags & flag ? compare(typeOf(old), typeOf(now), 'out', symbol.name) : [],
    );
  });
  return [...new Set(changes)];
}
