#!/bin/sh
# One tick of the headless seat "nightly". It starts the agent only if the seat has work or
# news, so an idle tick spends no tokens. Make the seat once, in the project:
#
#   dispatch mcp --seat nightly --role chores --autonomy run --cadence scheduler </dev/null
#
# Then add this to your crontab. Cron has a short PATH, and flock keeps runs from overlapping.
#
#   PATH=/usr/local/bin:/usr/bin:/bin
#   */10 * * * * cd /path/to/project && flock -n .git/nightly.lock /path/to/tick.sh
set -eu

status=0
dispatch inbox --seat nightly >/dev/null || status=$?
case $status in
0) ;;
3) exit 0 ;;         # nothing to do
*) exit "$status" ;; # the seat has ended or the room is gone: let cron report it
esac

exec claude --mcp-config '{"mcpServers": {"dispatch": {"command": "dispatch", "args": ["mcp", "--seat", "nightly"]}}}' \
	--allowedTools 'mcp__dispatch,Bash(git add *),Bash(git commit *)' --permission-mode acceptEdits \
	-p 'Call join, then claim. Do the work, commit it, and call done with claim=true to take the next. Stop when none is ready.' </dev/null
