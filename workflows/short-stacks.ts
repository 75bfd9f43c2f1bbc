// The SDK takes a stack trace for every promise, which at the usual depth is a third of what a run costs its thread.
// Only the package's own bundle loads this, so a host's workflows keep their traces.
Error.stackTraceLimit = 3;
