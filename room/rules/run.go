package rules

// The values of args.way on the end of an agent's run.
const (
	RanDone        = "done"
	RanReleased    = "released"
	RanRuled       = "ruled" // a reviewer's
	RanAsked       = "asked"
	RanFailed      = "failed"
	RanTimedOut    = "timed-out"
	RanRateLimited = "rate-limited"
	RanPaused      = "paused"
	RanLostClaim   = "lost-claim"
	RanStopped     = "stopped"      // by the person
	RanCannotStart = "cannot-start" // its host, or its worktree
	RanInterrupted = "interrupted"  // the program that watched it died, and a later one says so
)
