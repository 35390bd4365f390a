package mcp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func postPlan(ctx context.Context, call *Call, a planArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	source, split := needPerLine(a.Plan)
	// Two plans without a name must not edit each other's needs, and a retry must find its own.
	digest := sha256.Sum256([]byte(source))
	req := room.PlanRequest{Plan: source, Name: fmt.Sprintf("plan-%x", digest[:4]), DryRun: a.DryRun, Reviewed: a.Reviewed}
	result, err := ops.Plan.On(ctx, seat, req)
	switch {
	case err == nil:
		return call.View.PlanReceipt(result, result.Name == req.Name), nil
	case split:
		return "", quoteLine(err, source)
	}
	return "", err
}

// needPerLine gives each object of a plan that is one line of JSON a line of its own, so that a fault can be pointed out.
func needPerLine(source string) (lines string, split bool) {
	var indented bytes.Buffer
	if strings.Contains(strings.TrimSpace(source), "\n") || json.Indent(&indented, []byte(source), "", "") != nil {
		return source, false
	}
	return strings.NewReplacer("\n{", "\n{", "\n", "").Replace(indented.String()), true
}

// quoteLine adds to a plan's fault how its line starts, since the agent has not seen the plan in lines.
func quoteLine(err error, source string) error {
	refusal, ok := errors.AsType[*room.Error](err)
	if !ok {
		return err
	}
	var number int
	lines := strings.Split(source, "\n")
	if _, noLine := fmt.Sscanf(refusal.Cause, "Line %d of the plan", &number); noLine != nil || number < 1 || number > len(lines) {
		return err
	}
	quoted := *refusal
	quoted.Cause += " With a line for each need, that one starts `" + text.Short(lines[number-1], 80) + "`."
	return &quoted
}
