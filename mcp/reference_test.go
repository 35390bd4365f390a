package mcp_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/mcp"
)

var update = flag.Bool("update", false, "write docs/tools.md instead of checking it")

const regenerate = "go generate ./mcp"

func TestReferenceIsCurrent(t *testing.T) {
	path, want := filepath.Join("..", "docs", "tools.md"), reference(mcp.RoomOffer())
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o666))
	}
	got, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("docs/tools.md is stale (%v): run `%s`", err, regenerate)
	}
}

// referenceIntro has ´ where the page has a backquote.
const referenceIntro = `# MCP tools

<!-- Written by "` + regenerate + `" from the tools' own definitions. Do not edit. -->

´dispatch mcp´ serves these tools on standard input and output, to hosts that open with ´initialize´ and to those that open with ´server/discover´ (protocol 2026-07-28).

## The loop

A chair posts its work with one ´plan´. A worker takes N + 2 calls for N needs: ´join´, ´claim´, and a ´done(claim=true)´ for each. See also [what a claim shows](needs.md#claiming), [reviewers](seats.md#reviewers) and [what counts as a retry](needs.md#retries).

| Topic | Rule |
|---|---|
| ´done(claim=true)´ | Finishes, then claims as a bare ´claim´ would, without a ´tag´ or a ´parent´. A ´done´ that is held or refused claims nothing. |
| News | A claim's result, empty or not, brings the seat's unread posts as far as they fit, and counts as a page of ´read_since´. It leaves out that needs were posted or claimed. |
| A wait for work | Ends on a need, on a message for the seat, or once when the last live need ends: ´The work is finished´. In a room without needs it waits. |
| The status table | ´read_since´ shows it only if it has changed since the session last saw it. ´join´ always does. |

## Arguments

| Topic | Rule |
|---|---|
| Posts and needs | Any of [their names](needs.md#naming-a-need). |
| ´as´ | Every tool takes it. Once a connection holds several seats, a call without it is refused. |
| ´reviewed´ | Posts what the seat's autonomy dial would hold. The record keeps it as the agent's word that its human agreed. |
| Forms | Numbers, booleans and lists may come as strings. A list may be JSON, comma-separated, or one item. Names are matched without regard to case, ´-´ or ´_´. |
| Unset | ´null´, ´""´ and ´"null"´ leave an argument out. An empty list clears that field in an edit. |
| The word null | It counts as an item of ´tags´ or ´files´. It is also the value of ´query´, ´tag´, ´direction´, a message's ´text´, and the board's ´content´, ´label´ and new ´title´, unless the call sends ´"null"´ for another kind of argument too. |
| Several values | An argument that is given twice with different values is refused, as is a list of several for ´holder´, or for the board's ´tag´ or ´assignee´. ´edit´, ´tag´, the ´add_´ and ´remove_´ arguments and the ´need´ of ´rule´ take several. |
| Unknown names | Refused, with the nearest right name. |

## Results

A result is plain text of under 8,000 bytes and 200 lines, in this order:

| Part | When |
|---|---|
| ´PAUSED by owner (#20).´ and the human's words | While the seat is paused, refusals included. |
| ´PANIC #21 from api´ and its words | Until ´read_since´ or a claim has shown that post. |
| The result | A write's starts with its post's number: ´#14 claimed #12 Add rate limiter´. A held draft's starts with ´NOT POSTED´. A refusal has ´isError´, writes nothing and names the next step. |
| ´3 unread: call read_since.´ | When posts for the seat are unread. That a need was posted or claimed does not count. |

What does not fit is paged, and the result names the call that brings the rest. A seat's words never start a line: a title comes last on its line, and longer text has ´> ´ before each line. Control, bidirectional and invisible formatting characters are removed.

## The connection

| Event | What the server does |
|---|---|
| Several calls at once | Runs them in the order of their lines. A call that waits for news or work steps aside, and any number may wait. |
| A slow call, such as a write that waits for the lock | Answers pings and other protocol requests meanwhile. Later writes keep their order behind it. ´ledger´ and ´read_since´ go ahead once it has taken half a second. |
| A JSON-RPC batch | Runs its messages in order, up to 100, and answers with one array. |
| A cancel | Ends the wait and sends no answer. A write that still waited for the lock posts nothing. A cancelled ´read_since´, ´claim´ or ´done´ passes no post. |
| A cancel that follows its answer | Has that page read again, while at most half of the connection's answered tool calls were cancelled so. Some hosts cancel every call after reading its answer. |
| A line past [the limits](needs.md#limits) | Answers with a JSON-RPC error and reads on. |
| End of input | Ends waits at once, answers every call and exits. |
| SIGINT, SIGTERM, SIGHUP, or the parent's death | Exits. After the parent's death the seat reads its last page again. |
| Started in ´/´ or the home folder, without ´--room´ | Asks a host that offers roots for them at the first tool call, and keeps the project that they lie in. If they lie in several, it refuses and names them. |
| No project, or a refused ´--seat´ | Starts all the same. Each tool refuses and names the fix. |
| No seat yet | Without ´--seat´, ´ledger´ already answers. The other tools ask for ´join´. |

## Tools

A star marks a required argument. ´--tools board´ and ´--tools all´ offer [the board's tools](board.md#tools).
`

func reference(offer mcp.Offer) string {
	var b strings.Builder
	b.WriteString(strings.ReplaceAll(referenceIntro, "´", "`"))
	for _, tool := range offer.Tools {
		fmt.Fprintf(&b, "\n### `%s`\n\n%s\n\n| Argument | Type | Meaning |\n|---|---|---|\n", tool.Name, tool.Description)
		for _, arg := range tool.Arguments {
			name, kind := "`"+arg.Name+"`", strings.Replace(arg.Type, "array", "list", 1)
			if arg.Required {
				name += `\*`
			}
			if arg.Enum != nil {
				kind = "`" + strings.Join(arg.Enum, "`, `") + "`"
			}
			fmt.Fprintf(&b, "| %s | %s | %s |\n", name, kind, strings.TrimSpace(arg.Help+" "+arg.Manual))
		}
	}
	fmt.Fprintf(&b, "\n## Instructions\n\nThe host puts these before the model.\n\n```text\n%s\n```\n\n## Prompts\n", offer.Instructions)
	for _, p := range offer.Prompts {
		fmt.Fprintf(&b, "\n### `%s`\n\n%s\n\n```text\n%s\n```\n", p.Name, p.Description, p.Text)
	}
	return b.String()
}
