description: Lists the TODOs in the current folder, from an index if there is one. It needs no model and no key.

execution: { onFailure: replan }

goals:
  - name: todos
    phrases: [list the open todos]
    needs: [summary]
    outputs:
      summary: ${{ facts.summary.text }}
      todos: ${{ facts.todos.lines }}

actions:
  - taskId: list-files
    provides: [files]
    type: tool
    tool: search_files

  # Two ways to the same fact. Both are free, so the planner takes the quicker, and that fails: there is no index.
  - taskId: read-index
    needs: [files]
    provides: [todos]
    type: tool
    tool: read_file
    inputs: { path: todo-index.json }
    outputs:
      lines: ${{ fromJson(output.text) }}
    estimate: { duration: 0.1s }

  - taskId: scan
    needs: [files]
    provides: [todos]
    type: tool
    tool: search_files
    inputs: { text: 'TODO:', limit: 100 }
    outputs:
      lines: ${{ output.matches.map(one, one.path + ':' + string(one.line)) }}
    estimate: { duration: 5s }

  - taskId: summarise
    provides: [summary]
    type: tool
    tool: echo
    inputs:
      text: ${{ size(facts.todos.lines) }} open in ${{ size(facts.files.files) }} files
