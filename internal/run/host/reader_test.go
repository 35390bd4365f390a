package host

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func named(t *testing.T, name string) *Host {
	t.Helper()
	h, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// summary has a question mark for each figure that is unknown.
func summary(r *Reader, exit int) string {
	result := r.Result(exit)
	var words []string
	for _, figure := range []*int64{result.TokensIn, result.TokensOut, result.MicroUSD} {
		if figure == nil {
			words = append(words, "?")
		} else {
			words = append(words, fmt.Sprint(*figure))
		}
	}
	select {
	case <-r.Finished():
		words = append(words, "finished")
	default:
	}
	if result.RateLimited {
		words = append(words, "limited")
	}
	if !result.RetryAt.IsZero() {
		words = append(words, fmt.Sprint("until ", result.RetryAt.Unix()))
	}
	if result.CannotStart {
		words = append(words, "cannot start")
	}
	if result.Cause != "" {
		words = append(words, "("+result.Cause+")")
	}
	return strings.Join(words, " ")
}

func TestWhatHostsReport(t *testing.T) {
	const (
		bait        = `429 rate limit, status 401`
		claudeStart = `{"type":"system","subtype":"init","mcp_servers":[{"name":"dispatch","status":"connected"}]}` + "\n"
		claudeRetry = `{"type":"system","subtype":"api_retry","attempt":%d,"error_status":%d,"error":%q}` + "\n"
		claudeEnd   = `{"type":"result","is_error":false,"result":"` + bait + `","total_cost_usd":0.0123456,"usage":{"input_tokens":1},` +
			`"modelUsage":{"a":{"inputTokens":10,"cacheReadInputTokens":200,"cacheCreationInputTokens":3000,"outputTokens":5},"b":{"inputTokens":1,"outputTokens":1}}}`
		openCodeStep = `{"type":"step_finish","part":{"cost":%v,"tokens":{"input":10,"output":2,"reasoning":1,"cache":{"read":100,"write":5}}}}` + "\n"
		geminiError  = `{"type":"result","status":"error","error":{"type":%q,"message":"No"},"stats":{"input_tokens":0}}`
	)
	for _, c := range []struct {
		name, host, stdout, stderr string
		exit                       int
		want                       string
	}{
		{"all models and caches", "claude-code", claudeStart + claudeEnd, "", 0, "3211 6 12346 finished"},
		{"a second result", "claude-code", claudeEnd + "\r\n" + claudeEnd + "\r\n", "", 0, "3211 6 12346 finished"},
		{"a result that a background task may follow", "claude-code", claudeStart + `{"type":"system","tasks":[{"task_id":"a"}]}` + "\n" + claudeEnd, "", 0, "3211 6 12346"},
		{"a broken config", "claude-code", `{"type":"result","is_error":true,"errors":["Bad JSON"]}`, "", 1, "? ? ? finished cannot start (Bad JSON)"},
		{"killed", "claude-code", claudeStart + `{"type":"assistant","message":{"content":"` + bait + `"}}`, bait, -1, "? ? ?"},
		{"a record inside a tool's result", "claude-code", claudeStart + fmt.Sprintf(`{"type":"user","message":%q}`, "\n"+claudeEnd), "", 0, "? ? ?"},
		{"a limit as a success", "claude-code", claudeStart + `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}
			{"type":"assistant","error":"rate_limit"}
			{"type":"result","subtype":"success","is_error":true,"result":"Limit reached","total_cost_usd":0}`, "", 0, "0 0 0 finished limited until 1800000000 (Limit reached)"},
		{"a limit that passed", "claude-code", fmt.Sprintf(claudeRetry, 1, 429, "rate_limit") + `{"type":"assistant"}`, "", -1, "? ? ?"},
		{"killed while it waits", "claude-code", fmt.Sprintf(claudeRetry, 9, 429, "rate_limit"), "", 143, "? ? ? limited (the model's API answers 429 (rate_limit))"},
		{"a renewed sign-in", "claude-code", fmt.Sprintf(claudeRetry, 1, 401, "authentication_failed") + `{"type":"assistant"}`, "", -1, "? ? ?"},
		{"a wrong key", "claude-code", fmt.Sprintf(claudeRetry, 3, 401, "authentication_failed"), "", -1, "? ? ? finished cannot start (the model's API answers 401 (authentication_failed))"},
		{"its budget", "claude-code", claudeStart + `{"type":"result","subtype":"error_max_budget_usd","is_error":true,"errors":["Over budget"],"total_cost_usd":2}`, "", 1, "0 0 2000000 finished (Over budget)"},
		{"no server", "claude-code", strings.Replace(claudeStart, "connected", "failed", 1) + claudeEnd, "", 0,
			"3211 6 12346 finished cannot start (Claude Code could not start the dispatch server. Run `dispatch doctor`)"},
		{"an unknown flag", "claude-code", "Usage\n", "Warning: old\n\x1b[31merror: unknown option\x1b[0m\n    at main (x.js)\n", 1, "? ? ? cannot start (error: unknown option)"},
		{"a crash", "claude-code", claudeStart, bait, 1, "? ? ? (" + bait + ")"},
		{"killed at once", "claude-code", "", "", 137, "? ? ?"},

		{"no cost", "codex", `{"type":"error","message":"Reconnecting (status 429)"}
			{"type":"turn.completed","usage":{"input_tokens":300,"cached_input_tokens":200,"output_tokens":7}}`, "", 0, "300 7 ? finished"},
		{"a limit", "codex", `{"type":"turn.failed","error":{"message":"You've hit your usage limit."}}`, "", 1, "? ? ? finished limited (You've hit your usage limit.)"},
		{"no key", "codex", `{"type":"turn.failed","error":{"message":"unexpected status 401"}}`, "", 1, "? ? ? finished cannot start (unexpected status 401)"},
		{"another error", "codex", `{"type":"item.completed","item":{"aggregated_output":"` + bait + `"}}
			{"type":"turn.failed","error":{"message":"unexpected status 500"}}`, "", 1, "? ? ? finished (unexpected status 500)"},

		{"thoughts", "gemini", `{"type":"tool_result","status":"error","error":{"message":"` + bait + `"}}
			{"type":"result","status":"success","stats":{"input_tokens":100,"output_tokens":10,"total_tokens":130}}`, "", 0, "100 30 ? finished"},
		{"a status as its exit code", "gemini", fmt.Sprintf(geminiError, "Error"), "", 429 - 256, "0 0 ? finished limited (No)"},
		{"a quota", "gemini", fmt.Sprintf(geminiError, "TerminalQuotaError"), "", 1, "0 0 ? finished limited (No)"},
		{"an untrusted folder", "gemini", `{"type":"init"}`, "Not trusted", 55, "? ? ? cannot start (Not trusted)"},

		{"steps add up", "opencode", fmt.Sprintf(openCodeStep+openCodeStep, 0.001, 0.002), "", 0, "230 6 3000"},
		{"no price", "opencode", fmt.Sprintf(openCodeStep, 0), "", 0, "115 3 ?"},
		{"refused at once", "opencode", `{"type":"error","error":{"name":"APIError","data":{"message":"No","statusCode":529}}}`, "", 1, "0 0 0 limited (status 529: No)"},
		{"no sign-in", "opencode", `{"type":"error","error":{"name":"ProviderAuthError"}}`, "", 0, "? ? ? cannot start (ProviderAuthError)"},

		{"no figures", "cursor", `{"type":"result","is_error":false,"result":"` + bait + `"}`, "", 0, "? ? ? finished"},
		{"figures", "cursor", `{"type":"result","usage":{"inputTokens":1,"cacheReadTokens":2,"outputTokens":4}}`, "", 0, "3 4 ? finished"},
	} {
		t.Run(c.host+"/"+c.name, func(t *testing.T) {
			r := named(t, c.host).NewReader()
			_, _ = io.Copy(r, iotest.OneByteReader(strings.NewReader(c.stdout)))
			_, _ = io.WriteString(r.Stderr(), c.stderr)
			if got := summary(r, c.exit); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestPlainCommandSpeaksOnlyThroughItsExitCode(t *testing.T) {
	r := Command([]string{"agent"}).NewReader()
	_, _ = io.WriteString(r, `{"type":"result","is_error":true,"api_error_status":429,"total_cost_usd":1}`+"\n")
	if got := summary(r, 1); got != "? ? ?" {
		t.Errorf("got %s", got)
	}
	if !r.Result(ExitRateLimited).RateLimited {
		t.Error("it cannot ask for a later try")
	}
}

func TestReaderKeepsLittleAndGoesOnAfterALongLine(t *testing.T) {
	r, chunk := named(t, "codex").NewReader(), []byte(strings.Repeat("x", 1<<20))
	for range 20 {
		_, _ = r.Write(chunk)
		_, _ = r.Stderr().Write(chunk)
		if kept := cap(r.line) + cap(r.stderr); kept > 2*maxLine {
			t.Fatalf("it keeps %d bytes", kept)
		}
	}
	_, _ = io.WriteString(r, `{"type":"turn.failed"}`+"\n"+`{"type":"turn.completed","usage":{"input_tokens":3}}`+"\n")
	if got := summary(r, 0); got != "3 0 ? finished" {
		t.Errorf("got %s", got)
	}
	if cause := r.Result(1).Cause; len(cause) != maxCause+len("...") {
		t.Errorf("the cause has %d bytes", len(cause))
	}
}

func TestCauseHoldsNoCredential(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "dummy-for-this-test")
	r := named(t, "codex").NewReader()
	_, _ = io.WriteString(r, `{"type":"turn.failed","error":{"message":"Wrong key:\ndummy-for-this-test\u0007"}}`)
	if got := r.Result(1).Cause; got != "Wrong key: [$OPENAI_API_KEY]" {
		t.Errorf("the cause is %q", got)
	}
}
