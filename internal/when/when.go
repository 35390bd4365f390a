// Package when reads times as people type them.
package when

import (
	"regexp"
	"strings"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Deferral returns args.defer for a date, a duration or "someday". A date without a zone is in now's.
// A duration stays one, so that a request says the same whenever it is sent. "now" and its like end a deferral.
func Deferral(text string, now time.Time) (string, error) {
	switch word := plain(text); word {
	case "", "now", "none", "no", "off", "false", "0", "today":
		return "", nil
	case "someday", "some day", "indefinitely":
		return rules.Someday.String(), nil
	default:
		if span, err := rules.ParseSpan(strings.TrimPrefix(strings.TrimPrefix(word, "in "), "+")); err == nil {
			return span.String(), nil
		}
	}
	at, err := date(text, now, "a duration like 3d, or someday")
	return at.String(), err
}

// Since returns the moment that a date names, or that lies a duration before now.
func Since(text string, now time.Time) (record.Time, error) {
	if span, err := rules.ParseSpan(strings.TrimPrefix(strings.TrimSuffix(plain(text), " ago"), "-")); err == nil {
		return record.TimeOf(now.Add(-time.Duration(span))), nil
	}
	return date(text, now, "or a duration like 12h")
}

func plain(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

var (
	days      = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}
	dates     = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006"}
	clocks    = []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05"}
	zones     = []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"}
	yearsLast = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)
)

func date(text string, now time.Time, orElse string) (record.Time, error) {
	word := plain(text)
	if ahead, named := days[word]; named {
		year, month, day := now.Date()
		return record.TimeOf(time.Date(year, month, day+ahead, 0, 0, 0, 0, now.Location())), nil
	}
	word = strings.ToUpper(strings.ReplaceAll(word, ",", ""))
	for _, date := range dates {
		for _, clock := range clocks {
			for _, zone := range zones {
				in := now.Location()
				if zone == " UTC" {
					in = time.UTC
				}
				if at, err := time.ParseInLocation(date+clock+zone, word, in); err == nil && at.Year() >= 1970 && at.UTC().Year() <= 9999 {
					return record.TimeOf(at), nil
				}
			}
		}
	}
	why := rules.Refuse(rules.Invalid, "%.40q is no date or duration.", text)
	if yearsLast.MatchString(word) {
		why = rules.Refuse(rules.Invalid, "In %.40q either the day or the month could come first.", text)
	}
	return 0, why.Then("Write a date like 2027-03-01, %s.", orElse)
}
