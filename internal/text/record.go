package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
)

// Verified says what was checked, of the room itself if live, or else of an export or a receipt.
func Verified(report *audit.Report, opts audit.Options, live bool) string {
	var b strings.Builder
	switch proved := report.Proved; {
	case proved != nil:
		for _, e := range proved.Thread {
			post := &room.Post{Entry: *e}
			post.Redacted = e.Redacted && !slices.Contains(proved.Withheld, e.Seq)
			fmt.Fprintf(&b, "#%d  %s  %s: %s\n", e.Seq, e.At, Line(post.Byline()), Line(post.Summary()))
			if e.Post.Verb == record.Land {
				fmt.Fprintf(&b, "    %s\n", join(", ", "commit "+Line(e.Post.Args.Commit), "merged in "+Line(cmp.Or(e.Post.Args.Landing, &record.Landing{}).Merged), cmp.Or(checked(e.Post.Args.Check), "without a check")))
			}
		}
		fmt.Fprintf(&b, "\nOK: the receipt is verified. That is the whole thread of #%d among the log's first %d entries.\n", proved.Need, report.Size)
	case live:
		fmt.Fprintf(&b, "OK: %s verified, with every signature, link, rule and derived table.\n", Entries(report.Entries))
	default:
		fmt.Fprintf(&b, "OK: %s verified, with every signature, link and rule.\n", Entries(report.Entries))
	}
	fmt.Fprintf(&b, "Room        %s\nHost key    %s", report.Room, report.Fingerprint)
	if opts.Key != "" {
		b.WriteString(" (as pinned)")
	}
	fmt.Fprintf(&b, "\nTree root   %s\n", report.Root)
	if report.Redacted > 0 {
		fmt.Fprintf(&b, "Redacted    %s\n", Entries(report.Redacted))
	}
	var newest int64
	for _, c := range opts.Checkpoints {
		if c.Size <= report.Size {
			newest = max(newest, c.Size)
		}
	}
	if newest > 0 {
		fmt.Fprintf(&b, "Checkpoint  holds through #%d\n", newest)
	}
	return b.String()
}

// Entries counts entries of the log.
func Entries(n int64) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
}

// AfterFault returns what to do about a record that does not verify, as lines to follow the fault.
func AfterFault(fault *audit.Fault) string {
	return map[audit.Kind]string{
		audit.Tampered: "\nThe record does not verify. Get a sound copy, or run `dispatch restore` from a backup.",
		audit.Mismatch: "\nDo not take this record for the one that you know.",
		audit.Derived: "\nThe entries that are there verify, so either a table was changed or the log's end was cut off.\n" +
			"If you kept a checkpoint, rule that out with --checkpoint. Then `dispatch rebuild` derives the tables again.",
	}[fault.Kind]
}

// Redacted says what a redaction did, and what it cannot do.
func Redacted(r *room.Redaction) string {
	return fmt.Sprintf("#%d %sredacted #%d. Its words are gone from the room.\n", r.By, when(r.Repeat, "had already "), r.Entry) +
		"Earlier exports and backups still hold them, so replace any secret that was in them."
}
