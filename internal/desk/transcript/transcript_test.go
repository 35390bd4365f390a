package transcript

import (
	"strings"
	"testing"

	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/run/logs"
)

func TestEachHostsRecordsReadAlike(t *testing.T) {
	for host, records := range map[string]string{
		"Claude Code": `{"type":"system","subtype":"init"}
{"type":"assistant","message":{"content":[{"type":"text","text":"I will test."},{"type":"tool_use","name":"shell","input":{"command":"npm\ntest"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"48 passing"}]}}
{"type":"result","is_error":true,"result":"No credit"}`,
		"Codex": `{"type":"item.completed","item":{"type":"agent_message","text":"I will test."}}
{"type":"item.started","item":{"type":"command_execution","command":"npm test"}}
{"type":"item.completed","item":{"type":"command_execution","command":"npm test","aggregated_output":"48 passing"}}
{"type":"turn.failed","error":{"message":"No credit"}}`,
		"Gemini": `{"type":"message","role":"user","content":"The prompt"}
{"type":"message","role":"assistant","content":"I will ","delta":true}
{"type":"message","role":"assistant","content":"test.","delta":true}
{"type":"tool_use","tool_name":"shell","parameters":{"command":"npm test"}}
{"type":"error","message":"No credit"}`,
		"OpenCode": `{"type":"text","part":{"text":"I will test."}}
{"type":"tool_use","part":{"tool":"shell","state":{"input":{"command":"npm test"},"output":"48 passing"}}}
{"type":"error","error":{"name":"APIError","data":{"message":"No credit"}}}`,
		"Cursor": `{"type":"assistant","message":{"content":[{"type":"text","text":"I will test."}]}}
{"type":"tool_call","subtype":"started","tool_call":{"toolCallId":"a","shellToolCall":{"args":{"command":"npm test"}}}}
{"type":"tool_call","subtype":"completed","tool_call":{"shellToolCall":{"args":{"command":"npm test"}}}}
{"type":"result","is_error":true,"result":"No credit"}`,
		"a plain command": "I will \x1b[1mtest\x1b[0m.\r\n▸ shell npm test\nError: No credit",
	} {
		roomtest.Equal(t, "the log of "+host, Readable(records+"\n"+`{"other": 1}`+"\n"+`{"type":"te`), "I will test.\n▸ shell npm test\nError: No credit\n"+`{"other": 1}`+"\n")
	}
}

func TestStretchesHaveEachLineOnce(t *testing.T) {
	const all = "one\n\nthree is long\n4\nfive"
	log := logs.Of(t.TempDir(), "room", 1)
	w := roomtest.Must(log.Append())(t)
	roomtest.Must(w.Write([]byte(all)))(t)
	roomtest.Check(t, w.Close())
	for length := 1; length <= len(all); length++ {
		var joined strings.Builder
		for from := 0; from < len(all); from += length {
			lines, _, err := Lines(log, int64(from), length)
			roomtest.Check(t, err)
			joined.WriteString(lines)
		}
		roomtest.Equal(t, "the stretches", joined.String(), all)
	}
}
