import type { Command } from 'commander';

export function registerPhase(program: Command): void {
  program.command('phase').description('plan, check, run and verify the phases of a .planning folder');
}
