//go:build unix

package hosttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A request is what matters here of one in any of the protocols.
type request struct {
	Messages []turn        `json:"messages,omitempty"` // Anthropic's, and the stand-ins'
	Input    []turn        `json:"input,omitempty"`    // OpenAI's
	Contents []turn        `json:"contents,omitempty"` // Google's
	Tools    []offeredTool `json:"tools"`
}

type offeredTool struct {
	Name     string `json:"name"`
	Deferred bool   `json:"defer_loading"`
}

// A turn is a message, a tool call or a result, in a shape that each host has its own way of filling.
type turn map[string]any

func (t turn) byModel() bool {
	return t["role"] == "assistant" || t["role"] == "model" || t["type"] == "custom_tool_call" || t["type"] == "function_call"
}

func (r *request) turns() []turn { return slices.Concat(r.Messages, r.Input, r.Contents) }

// offersTools tells an agent's request from a host's own. Codex lists its tools among the turns.
func (r *request) offersTools() bool { return len(r.Tools) > 0 || len(r.Input) > 0 }

func textOf(turns []turn) string {
	var all strings.Builder
	for _, t := range turns {
		if t["type"] != "additional_tools" {
			writeStrings(&all, map[string]any(t))
		}
	}
	return all.String()
}

func writeStrings(to *strings.Builder, value any) {
	switch value := value.(type) {
	case string:
		to.WriteString(value + "\n")
	case []any:
		for _, element := range value {
			writeStrings(to, element)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			writeStrings(to, value[key])
		}
	}
}

// wireAt returns how to reply at a path, or nil.
func wireAt(path string) func(http.ResponseWriter, reply) {
	switch {
	case path == "v1/messages":
		return writeAnthropic
	case path == "v1/responses":
		return writeOpenAI
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return writeGoogle
	case path == "stand-in":
		return func(w http.ResponseWriter, r reply) { _ = json.NewEncoder(w).Encode(r) } // the host may have left
	}
	return nil
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a test's own arguments
	}
	return string(data)
}

func writeEvents(w http.ResponseWriter, events ...Args) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(w, "event: %s\n", name) // the host may have left
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(event)) // likewise
	}
}

func (r reply) words() string { return r.Text + " (" + r.Mark + ")" }

func writeAnthropic(w http.ResponseWriter, r reply) {
	block, delta, stop := Args{"type": "text", "text": ""}, Args{"type": "text_delta", "text": r.words()}, "end_turn"
	if r.Tool != "" {
		block = Args{"type": "tool_use", "id": "toolu_" + r.Mark, "name": r.Tool, "input": Args{}}
		delta, stop = Args{"type": "input_json_delta", "partial_json": encode(r.Input)}, "tool_use"
	}
	writeEvents(w,
		Args{"type": "message_start", "message": Args{
			"id": "msg_" + r.Mark, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []Args{},
			"usage": Args{"input_tokens": InputTokens, "output_tokens": 0},
		}},
		Args{"type": "content_block_start", "index": 0, "content_block": block},
		Args{"type": "content_block_delta", "index": 0, "delta": delta},
		Args{"type": "content_block_stop", "index": 0},
		Args{"type": "message_delta", "delta": Args{"stop_reason": stop}, "usage": Args{"output_tokens": OutputTokens}},
		Args{"type": "message_stop"},
	)
}

// writeOpenAI calls a tool from a script, as Codex's default model does. One with a namespace is called directly.
func writeOpenAI(w http.ResponseWriter, r reply) {
	item := Args{"type": "message", "role": "assistant", "content": []Args{{"type": "output_text", "text": r.words()}}}
	namespace, name, direct := strings.Cut(r.Tool, ".")
	switch {
	case direct:
		item = Args{"type": "function_call", "call_id": r.Mark, "namespace": namespace, "name": name, "arguments": encode(r.Input)}
	case r.Tool != "":
		script := fmt.Sprintf("// @exec: {\"yield_time_ms\": 60000}\ntext(await tools.%s(%s))", r.Tool, encode(r.Input))
		item = Args{"type": "custom_tool_call", "call_id": r.Mark, "name": "exec", "input": script}
	}
	usage := Args{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	writeEvents(w,
		Args{"type": "response.created", "response": Args{"id": r.Mark}},
		Args{"type": "response.output_item.done", "item": item},
		Args{"type": "response.completed", "response": Args{"id": r.Mark, "usage": usage}},
	)
}

func writeGoogle(w http.ResponseWriter, r reply) {
	part := Args{"text": r.words()}
	if r.Tool != "" {
		part = Args{"functionCall": Args{"id": r.Mark, "name": r.Tool, "args": r.Input}}
	}
	writeEvents(w, Args{
		"candidates":    []Args{{"content": Args{"role": "model", "parts": []Args{part}}, "finishReason": "STOP"}},
		"usageMetadata": Args{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	})
}

// writeError has the fields of all three protocols' errors.
func writeError(w http.ResponseWriter, status int) {
	cause := Args{"code": status, "type": "api_error", "message": "scripted failure"}
	if status == http.StatusTooManyRequests {
		cause["type"], cause["status"] = "rate_limit_error", "RESOURCE_EXHAUSTED"
	}
	w.Header().Set("Retry-After-Ms", "10") // so that a host is soon through its own retries
	w.Header().Set("Retry-After", "1")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(Args{"type": "error", "error": cause})) // the host may have left
}
