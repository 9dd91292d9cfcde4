# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A coding agent, with Claude Code's tools:
#
#   1. Nothing is pushed until the tests have passed after the last edit.
#   2. A forced push needs a person's approval.
#   3. The work is not finished while there are untested edits.
#
# One tool, Bash, runs every command, so groups tell the commands apart by their text. That stops
# mistakes, and not evasion: a script can push, or change a file, without saying so. Where an agent
# may be hostile, protect the branch on the server too.

unlisted: allow # Read, Grep and the other tools have no rules

tools:
  - name: Bash
  - name: Edit
  - name: MultiEdit
  - name: NotebookEdit
  - name: Write

  - name: edit
    covers: [Edit, MultiEdit, NotebookEdit, Write]

  - name: shell_edit
    covers: [Bash]
    when: >-
      args.command.matches(r'\b(sed|perl) +(-\w+ +)*-\w*i')
      || args.command.matches(r'\bgit +(apply|cherry-pick|merge|pull|rebase|restore|revert)( |$)')
    require:
      - that: "!args.command.contains('git push')"
        message: Change the files, run the tests, and push, as three separate commands.

  # Put your own test command here. It must come last, with no pipe: `pytest | tail` succeeds even
  # when the tests fail.
  - name: tests
    covers: [Bash]
    when: >-
      args.command.matches(r'^(cd \S+ && )?(uv run |python3? -m )?pytest( [^|;&\n]*)?(2>&1)?$')
      && !args.command.matches(r' (-h|--help|--version|--co|--collect-only)\b')
    # A command that fails gives text. One that passes gives an object, and so does one that was
    # interrupted or is still running in the background.
    failsWhen: >-
      type(result) == string || result.?interrupted.orValue(false) || has(result.backgroundTaskId)
    undoneBy: [edit, shell_edit]
    requiredBeforeFinish: {after: [edit, shell_edit]} # 3

  - name: push
    covers: [Bash]
    when: args.command.matches(r'\bgit +(-[Cc] +\S+ +)*push\b')
    prerequisites: [tests] # 1
    needsApproval: args.command.matches(r'\bpush\b[^|;&\n]* (--force|-[a-z]*f[a-z]*\b|\+)') # 2
