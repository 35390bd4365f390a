package rules

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Span is a duration that is written as people do: 90s, 12h, 7d.
type Span time.Duration

const maxSpan = 100 * 365 * day

var spanUnits = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day, "w": 7 * day, "week": 7 * day,
}

// ParseSpan reads a duration such as 90s, 1h30m, 7d or "2 weeks". "off" and 0 are zero.
func ParseSpan(text string) (Span, error) {
	bad := Refuse(Invalid, "%.40q is no duration of up to 100 years.", text).Then("Write it with a unit, like 90s, 12h or 7d.")
	rest := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if rest == "off" || rest == "0" {
		return 0, nil
	}
	const digits = "0123456789."
	total := 0.0
	for first := true; first || rest != ""; first = false {
		tail := strings.TrimLeft(rest, digits)
		count, err := strconv.ParseFloat(rest[:len(rest)-len(tail)], 64)
		rest = strings.TrimLeftFunc(tail, func(r rune) bool { return !strings.ContainsRune(digits, r) })
		name := tail[:len(tail)-len(rest)]
		unit := spanUnits[name]
		if len(name) > 2 {
			unit = spanUnits[strings.TrimSuffix(name, "s")]
		}
		if total += count * float64(unit.Milliseconds()); err != nil || unit == 0 || total > float64(maxSpan.Milliseconds()) {
			return 0, bad
		}
	}
	return Span(time.Duration(math.Round(total)) * time.Millisecond), nil
}

// String writes the span in the largest unit that divides it.
func (s Span) String() string {
	ms := time.Duration(s).Milliseconds()
	if ms == 0 {
		return "off"
	}
	for _, name := range []string{"d", "h", "m", "s"} {
		if unit := spanUnits[name].Milliseconds(); ms%unit == 0 {
			return strconv.FormatInt(ms/unit, 10) + name
		}
	}
	return strconv.FormatInt(ms, 10) + "ms"
}

// MarshalText implements encoding.TextMarshaler.
func (s Span) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Span) UnmarshalText(b []byte) (err error) {
	*s, err = ParseSpan(string(b))
	return err
}

// SettingNames lists the settings.
var SettingNames = []string{"needs", "door", "aging", "idle", "lease", SettingLand, SettingAutonomy}

// SettingLand is the one setting whose value keeps its letter case.
const SettingLand = "land"

// SettingAutonomy is the one setting that is each person's own, and Unset its value until they choose.
const (
	SettingAutonomy = "autonomy"
	Unset           = "unset"
)

// Get returns a setting's value as `dispatch config` takes it, or "" for an unknown name.
func (s Settings) Get(name string) string {
	return map[string]string{
		"needs": s.Needs, "door": s.Door, "aging": s.Aging.String(), "idle": s.Idle.String(), "lease": s.Lease.String(), SettingLand: cmp.Or(s.Land, "off"),
	}[name]
}

// With returns the settings with one changed.
func (s Settings) With(name, value string) (Settings, error) {
	var err error
	switch name {
	case "needs":
		s.Needs, err = value, OneOf(name, cmp.Or(value, " "), "any", "chair")
	case "door":
		s.Door, err = value, OneOf(name, cmp.Or(value, " "), "open", "code")
	case "aging":
		s.Aging, err = ParseSpan(value)
	case "idle":
		s.Idle, err = ParseSpan(value)
	case "lease":
		s.Lease, err = ParseSpan(value)
	case SettingLand:
		s.Land = ""
		if !strings.EqualFold(value, "off") {
			s.Land, err = value, CheckBranch(value)
		}
	default:
		err = Refuse(Invalid, "%.40q is no setting.", name).Then("Use one of: %s.", strings.Join(SettingNames, ", "))
	}
	if err == nil && (s.Aging == 0 || s.Idle == 0) {
		err = Refuse(Invalid, "The setting %s cannot be off.", name).Then("Give it a long duration, like 365d.")
	}
	return s, err
}

// CleanSetting returns a setting's value as an entry records it.
func CleanSetting(name, value string) (string, error) {
	value = strings.TrimPrefix(strings.TrimSpace(value), "refs/heads/")
	if name != SettingLand {
		value = strings.ToLower(value)
	}
	if name != SettingAutonomy {
		settings, err := Defaults.With(name, value)
		return settings.Get(name), err
	}
	if value == "off" || value == "default" {
		value = Unset
	}
	return value, CheckAutonomy(value)
}

// CheckAutonomy refuses what the setting autonomy cannot be.
func CheckAutonomy(value string) error {
	return OneOf("autonomy", cmp.Or(value, " "), AutonomyRun, AutonomyInterject, AutonomyReview, Unset)
}
