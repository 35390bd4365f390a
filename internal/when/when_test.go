package when

import (
	"strings"
	"testing"
	"time"
)

var now = time.Date(2027, 1, 4, 9, 0, 0, 0, time.FixedZone("", 3600))

func TestADeferralAsPeopleTypeIt(t *testing.T) {
	for want, spellings := range map[string]string{
		"2027-02-28T23:00:00.000Z": "2027-03-01|2027/3/1| 1 mar 2027 |March 1, 2027|2027-02-28T23:00:00Z|2027-03-01 00:00|2027-02-28 23:00 utc|2027-02-28T23:00:00.000Z",
		"2027-01-04T23:00:00.000Z": "Tomorrow",
		"3d":                       "3d|in 3 days|+72h",
		"someday":                  "Someday",
		"":                         "now|none|",
	} {
		for text := range strings.SplitSeq(spellings, "|") {
			if got, err := Deferral(text, now); got != want || err != nil {
				t.Errorf("%q is %q, %v; want %q", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{"03/01/2027": "day or the month", "2027-02-30": "no date", "3": "no date", "soon": "no date"} {
		if _, err := Deferral(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSinceCountsBack(t *testing.T) {
	for _, text := range []string{"33h", "33 hours ago", "yesterday", "2027-01-03"} {
		if got, err := Since(text, now); got.String() != "2027-01-02T23:00:00.000Z" || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
}
