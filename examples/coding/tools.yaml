# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A coding agent, for `toollatch hook` in Claude Code, Codex or Gemini CLI:
#
#   1. Nothing is pushed until the tests have passed after the last edit.
#   2. A forced push needs a person's approval.
#   3. The work is not finished while there are untested edits.
#
# A few tools run every command, so groups tell the commands apart by their text. That stops
# mistakes, and not evasion: a script can push, or change a file, without saying so. Where an agent
# may be hostile, protect the branch on the server too.

unlisted: allow # Read, Grep and the other tools have no rules

tools:
  - name: Bash # Claude Code and Codex
  - name: Monitor # Claude Code runs commands with these two as well
  - name: PowerShell
  - name: run_shell_command # Gemini CLI
  - name: Edit # Claude Code
  - name: MultiEdit
  - name: NotebookEdit
  - name: Write
  - name: apply_patch # Codex
  - name: replace # Gemini CLI
  - name: write_file

  - name: edit
    covers: [Edit, MultiEdit, NotebookEdit, Write, apply_patch, replace, write_file]

  - name: shell_edit
    covers: &shells [Bash, Monitor, PowerShell, run_shell_command]
    when: >- # a Monitor may watch a socket, and have no command
      has(args.command) && (
      args.command.matches(r'\b(sed|perl) +(-\w+ +)*-\w*i')
      || args.command.matches(r'\b(cat|echo|printf)( [^|;&\n]*)? >>? *[^&\s]')
      || args.command.matches(r'\bgit +(-[Cc] +\S+ +)*(am|apply|cherry-pick|merge|pull|rebase|restore|revert|stash)\b([^-]|$)')
      || args.command.matches(r'\bgit +(-[Cc] +\S+ +)*(reset +--hard|(checkout|switch) +([^-]|--? ))'))
    require:
      - that: >-
          !args.command.matches(r'\bgit +(-[Cc] +\S+ +|--\S+ +)*push\b')
        message: Change the files, run the tests, and push, as three separate commands.

  # Put your own test command here. It must come last, with no pipe: `pytest | tail` succeeds even
  # when the tests fail.
  - name: tests
    description: Run pytest as a command of its own, with no pipe, and wait for it to end.
    covers: [Bash, PowerShell, run_shell_command]
    when: >-
      args.command.matches(r'^(cd \S+ && )?(uv run |python3? -m )?pytest( [^|;&\n]*)?(2>&1)?$')
      && !args.command.matches(r' (-h|--help|--version|--co|--collect-only)\b')
    undoneBy: [edit, shell_edit]
    requiredBeforeFinish: {after: [edit, shell_edit]} # 3

  - name: push
    covers: *shells
    when: has(args.command) && args.command.matches(r'\bgit +(-[Cc] +\S+ +|--\S+ +)*push\b')
    prerequisites: [tests] # 1
    needsApproval: args.command.matches(r'\bpush\b[^|;&\n]* (--force|--mirror|-[a-z]*f[a-z]*\b|\+)') # 2
