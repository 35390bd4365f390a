package record

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// since holds the version that added each member of the args and of the words, by its tag of that name.
var since = sync.OnceValues(func() (args, words map[string]int) {
	return versionsOf[Args](), versionsOf[Words]()
})

func versionsOf[T any]() map[string]int {
	all := map[string]int{}
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		all[name], _ = strconv.Atoi(field.Tag.Get("since")) // one without the tag is as old as the format
	}
	return all
}

// members are the names of an object's.
type members map[string]anyValue

type anyValue struct{}

func (*anyValue) UnmarshalJSON([]byte) error { return nil }

// laterThan returns a member of a well-formed entry that a version lacks, or "".
// It reads the bytes again, because a member that is false, zero or null counts too.
func (s Signed) laterThan(version int) string {
	var record struct {
		Post struct {
			Args members `json:"args"`
		} `json:"post"`
	}
	var said members
	_, _ = json.Unmarshal(s.Record, &record), json.Unmarshal(s.Words, &said) // a redacted entry has no words
	args, words := since()
	for name := range record.Post.Args {
		if args[name] > version {
			return name
		}
	}
	for name := range said {
		if words[name] > version {
			return name
		}
	}
	return ""
}
