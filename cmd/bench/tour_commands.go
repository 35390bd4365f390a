package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

// commands runs every command whose job does not take in the whole room.
func (t *tour) commands() {
	t.lap++
	run := func(line string, more ...string) (out string) {
		t.time("`dispatch "+line+"`", func() { out = output(t.command(append(strings.Fields(line), more...)...)) })
		return out
	}
	write := func(line string, more ...string) string { return run(line, append(more, "--as", "scripted")...) }
	chair := func(line string, more ...string) string { return run(line, append(more, "--as", "owner")...) }
	lap := fmt.Sprint("lap-", t.lap)
	need := mcptest.Seq(write("need", title(t.lap), "--priority", "0"))
	run("inbox", "--seat", "worker")
	write("claim")
	write("status", lap)
	write("release", "--why", lap)
	output(t.command("claim", need, "--as", "scripted"))
	write("done", "--shipped", lap, "--where", "main")
	write("post", lap, "--to", "worker")
	chair("pause", "seat-2", lap)
	chair("rule", "back_to_work", "--seat", "seat-2")
	chair("orient", lap)
	chair("invite", lap)
	run("invitations")
	chair("withdraw", lap)
	chair("extend", "seat-3")
	chair("custody", "seat-3", "--autonomy", "run")
	chair("token", "seat-4")
	chair("config", "idle", "9h")
	run("ledger")
	run("ledger --tree")
	run("ledger --tree --parent", openEpic)
	run("ready")
	for _, order := range room.LedgerSorts {
		run("ledger --sort " + order)
	}
	run("log --since", time.Now().Format(time.RFC3339))
	run("report --since", time.Now().Format(time.RFC3339))
	run("show", need)
	run("log -n 20")
	run("log -n 20 --json")
	run("roster")
	run("rooms")
	run("search", "rate limit "+topic(t.lap))
	run("checkpoint")
	run("receipt", need)
	t.careful.call("post", args{"text": lap}) // held as a draft
	chair("approve", "careful")
	output(t.command("token", lap+"-gone", "--as", "owner"))
	chair("revoke", lap+"-gone")
	chair("desk", "--url", "http://127.0.0.1:3000")
	if t.room == onSQLite { // it refuses a URL with a password
		run("setup", "claude-code", "--dry-run")
	}
	run("doctor")
	t.worker.post("post", args{"text": lap, "panic": true})
	run("hook", "claude-code", "tool")
	run("inbox --seat owner")
	t.toFirstLine("`dispatch watch`, to its first post", "watch")
	t.toFirstLine("`dispatch wake`, to its command's output, with the half second for which it gathers news", "wake", "--seat", "worker", "--", "echo", "woken")

	var client *mcptest.Client
	t.time("`dispatch mcp`, from spawn to its seat's briefing", func() {
		client = must(mcptest.Spawn(t.command("mcp", "--seat", "seat-5")))
		must(client.Initialize())
		succeeded("join", client.Go("join", nil))
	})
	check(client.Close())
}

// toFirstLine times a command that runs until it is interrupted.
func (t *tour) toFirstLine(name string, arguments ...string) {
	cmd := t.command(arguments...)
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	t.time(name, func() {
		check(cmd.Start())
		must(out.ReadString('\n'))
	})
	check(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // an interrupted command may say so with its exit code
}
