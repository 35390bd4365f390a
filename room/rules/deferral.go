package rules

import (
	"time"

	"dispatchroom/room/record"
)

// A Deferral is the time until which a need is put off. Zero is none.
type Deferral record.Time

// Someday is a deferral that only an edit ends.
const Someday = Deferral(Never)

const someday = "someday"

// DeferralAt reads args.defer of an entry that was posted at a time. A time that has passed defers nothing.
func DeferralAt(arg string, at record.Time) (Deferral, error) {
	var until Deferral
	if arg != "" && until.UnmarshalText([]byte(arg)) != nil {
		span, err := ParseSpan(arg)
		if err != nil {
			return 0, err
		}
		until = Deferral(at.Add(time.Duration(span)))
	}
	if record.Time(until) <= at {
		return 0, nil
	}
	return until, nil
}

func (d Deferral) String() string {
	if d == Someday {
		return someday
	}
	return record.Time(d).String()
}

// MarshalText implements encoding.TextMarshaler.
func (d Deferral) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Deferral) UnmarshalText(b []byte) error {
	if string(b) == someday {
		*d = Someday
		return nil
	}
	return (*record.Time)(d).UnmarshalText(b)
}
