//go:build unix

package hosttest

import (
	"errors"
	"fmt"
	"net/http"
)

// StepMicroUSD is what a host charges for one of the model's replies, if it reports a cost.
var StepMicroUSD = map[Host]int64{ClaudeCode: 600, OpenCode: 450}

// A refusal is the HTTP status of a model's error.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("status %d %s", int(r), http.StatusText(int(r))) }

// printRecords ends a stand-in's output with the records in which the real host gives its figures and its error.
func printRecords(host Host, steps int, err error) {
	status, refused := errors.AsType[refusal](err)
	in, out, price := steps*InputTokens, steps*OutputTokens, float64(StepMicroUSD[host])/1e6
	emit := func(record Args) { fmt.Println(encode(record)) }
	switch {
	case host == ClaudeCode:
		emit(Args{"type": "system", "subtype": "init"})
		result := Args{"type": "result", "is_error": refused, "total_cost_usd": float64(steps) * price, "modelUsage": Args{"any": Args{"inputTokens": in, "outputTokens": out}}}
		if refused {
			result["api_error_status"], result["result"] = status, "API Error: scripted failure"
		}
		emit(result)
	case host == Codex && refused:
		emit(Args{"type": "turn.failed", "error": Args{"message": "unexpected " + status.Error()}})
	case host == Codex:
		emit(Args{"type": "turn.completed", "usage": Args{"input_tokens": in, "output_tokens": out}})
	case host == Gemini:
		result := Args{"type": "result", "status": "success", "stats": Args{"input_tokens": in, "output_tokens": out, "total_tokens": in + out}}
		if refused {
			result["status"], result["error"] = "error", Args{"type": "Error", "message": "[API Error: scripted failure]"}
		}
		emit(result)
	case host == OpenCode:
		for range steps {
			emit(Args{"type": "step_finish", "part": Args{"cost": price, "tokens": Args{"input": InputTokens, "output": OutputTokens}}})
		}
		if refused {
			emit(Args{"type": "error", "error": Args{"name": "APIError", "data": Args{"message": "scripted failure", "statusCode": status}}})
		}
	}
}
