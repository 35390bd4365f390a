package mcp

import (
	"context"
	"strings"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
)

// introduce starts a remark with the seat's name, if a hook has asked for it since the seat's last call.
func (c *Connection) introduce(ctx context.Context, seat Actor, remark string) string {
	if c.Question == nil || !c.answers(seat, c.Question()) {
		return remark
	}
	me, err := ops.Notices.On(ctx, seat, ops.None{})
	if err != nil {
		return remark
	}
	youAre := text.YouAre(me.Seat, me.Room)
	return youAre + " " + strings.Replace(remark, youAre, "", 1)
}

// answers reports whether a question is new to a seat.
func (c *Connection) answers(seat Actor, question string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answered[seat] == question {
		return false
	}
	if c.answered == nil {
		c.answered = map[Actor]string{}
	}
	c.answered[seat] = question
	return true
}
