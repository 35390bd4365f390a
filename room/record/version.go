package record

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// A laterArg is a field of [Args] whose tag since gives the version that added it.
type laterArg struct {
	index, since int
	name         string
}

var laterArgs = sync.OnceValue(func() (all []laterArg) {
	for field := range reflect.TypeFor[Args]().Fields() {
		if since, err := strconv.Atoi(field.Tag.Get("since")); err == nil {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			all = append(all, laterArg{field.Index[0], since, name})
		}
	}
	return all
})

// laterThan returns the name of an arg that is set although a version lacks it, or "".
func (a *Args) laterThan(version int) string {
	fields := reflect.ValueOf(a).Elem()
	for _, arg := range laterArgs() {
		if arg.since > version && !fields.Field(arg.index).IsZero() {
			return arg.name
		}
	}
	return ""
}
