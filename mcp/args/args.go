// Package args derives a tool's JSON schema and its decoder from one struct.
//
// A field is an argument when it has an `arg` tag; embedded structs add theirs:
//
//	Doing string `arg:"doing,required" help:"What you are doing now."`
//	Note  string `arg:"note" enum:"update,finding"`
//
// After the name may come these options:
//
//	required  the call is refused without it
//	literal   "null" is a value, as in a search for that word
//	single    a list of several strings is refused, and not joined into one
//	several   a slice of strings is offered as one string, since most calls give one item
//	document  a string may come as a JSON object or list, which is passed on as it was written
//
// A `manual` tag adds to `help` what only the reference page has room for.
//
// A field is a string, an int, a bool, a pointer to one of those (nil when
// unset), or a slice of strings or of such structs (nil when unset, empty when
// the caller sent an empty list).
//
// The schema uses only the keywords that every agent host accepts: type,
// properties, required, description, enum and items. The decoder accepts what
// hosts really send; see [Spec.Decode].
package args

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Field describes one argument.
type Field struct {
	Name     string
	Type     string // its JSON Schema type
	Help     string
	Manual   string
	Enum     []string
	Required bool
	Items    []Field // the members of each element, for a list of objects

	literal, single, several, document bool
	index                              []int
}

// A Spec is the arguments of one tool, held in a T.
type Spec[T any] struct{ Fields []Field }

// Of reads T's tags. It panics on a field of a type that has no flat schema.
func Of[T any]() Spec[T] { return Spec[T]{fieldsOf(reflect.TypeFor[T]())} }

func fieldsOf(t reflect.Type) []Field {
	var fields []Field
	for _, sf := range reflect.VisibleFields(t) {
		tag, ok := sf.Tag.Lookup("arg")
		if !ok {
			continue
		}
		parts := strings.Split(tag, ",")
		has := func(option string) bool { return slices.Contains(parts[1:], option) }
		f := Field{
			Name: parts[0], Type: schemaType(sf.Type), Help: sf.Tag.Get("help"), Manual: sf.Tag.Get("manual"),
			Required: has("required"), literal: has("literal"), single: has("single"),
			several: has("several"), document: has("document"), index: sf.Index,
		}
		if f.several {
			f.Type = "string"
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			f.Enum = strings.Split(enum, ",")
		}
		if f.Type == "array" && sf.Type.Elem().Kind() == reflect.Struct {
			f.Items = fieldsOf(sf.Type.Elem())
		}
		fields = append(fields, f)
	}
	return fields
}

func schemaType(t reflect.Type) string {
	if t.Kind() == reflect.Slice && (t.Elem().Kind() == reflect.String || t.Elem().Kind() == reflect.Struct) {
		return "array"
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Bool:
		return "boolean"
	default:
		panic("args: no flat schema for a field of type " + t.String())
	}
}

// Schema returns the tool's input schema, with the arguments in T's order.
func (s Spec[T]) Schema() json.RawMessage { return appendObject(nil, s.Fields) }

// appendObject writes the schema by hand because a map would sort the
// arguments, and a model reads the first ones as the ones that matter.
func appendObject(b []byte, fields []Field) []byte {
	var required []string
	b = append(b, `{"type":"object","properties":{`...)
	for i, f := range fields {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(strconv.AppendQuote(b, f.Name), `:{"type":"`+f.Type+`"`...)
		if f.Items != nil {
			b = appendObject(append(b, `,"items":`...), f.Items)
		} else if f.Type == "array" {
			b = append(b, `,"items":{"type":"string"}`...)
		}
		b = appendList(b, "enum", f.Enum)
		if f.Help != "" {
			b = strconv.AppendQuote(append(b, `,"description":`...), f.Help)
		}
		b = append(b, '}')
		if f.Required {
			required = append(required, f.Name)
		}
	}
	return append(appendList(append(b, '}'), "required", required), '}')
}

func appendList(b []byte, keyword string, words []string) []byte {
	if len(words) == 0 {
		return b
	}
	return append(b, `,"`+keyword+`":["`+strings.Join(words, `","`)+`"]`...)
}
