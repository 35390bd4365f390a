package args

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Decode reads a call's arguments, a JSON object.
//
//   - null, "" and "null" leave an argument unset. But "null" is an item of a literal list,
//     and the value of a literal string unless the call also sends it for another kind of argument.
//   - A number or a boolean may come as a string, and a string as a number.
//   - A list may come as a string that holds JSON or comma-separated items, or as
//     a single item.
//   - Names and enum values are matched without regard to case, "-" or "_". A
//     value outside its enum is passed on, for the room to refuse.
//
// An unknown argument, a missing required one or a value of the wrong kind is
// an error that is worded for the agent and names the fix.
func (s Spec[T]) Decode(raw []byte) (T, error) {
	var v T
	err := decodeObject(raw, s.Fields, reflect.ValueOf(&v).Elem())
	return v, err
}

// A member is one argument as it was sent.
type member struct {
	field int
	value json.RawMessage
}

// membersOf lists an object's members in their order, those that repeat a name too.
func membersOf(raw []byte, fields []Field) (members []member, err error) {
	text, set := scalar(bytes.TrimSpace(raw))
	if !set {
		return nil, nil
	}
	dec := json.NewDecoder(strings.NewReader(text))
	open, _ := dec.Token()
	if open != json.Delim('{') || !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("expected an object with %s, not %s", names(fields), excerpt(text))
	}
	for dec.More() {
		token, _ := dec.Token() // the JSON is valid
		name, _ := token.(string)
		m := member{field: lookup(fields, name)}
		if m.field < 0 {
			return nil, unknown(name, fields)
		}
		if err := dec.Decode(&m.value); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func decodeObject(raw []byte, fields []Field, into reflect.Value) error {
	members, err := membersOf(raw, fields)
	if err != nil {
		return err
	}
	// A caller that sends "null" where it can be no value writes that for whatever it leaves out.
	filler := slices.ContainsFunc(members, func(m member) bool { return isNullWord(m.value) && !fields[m.field].takesNull() })
	given := map[int]string{}
	for _, m := range members {
		f := fields[m.field]
		text, err := f.textOf(m.value, filler)
		if err != nil {
			return err
		}
		if text == "" {
			continue
		}
		if earlier, twice := given[m.field]; twice && earlier != text {
			return fmt.Errorf("`%s` is given twice, with different values. Send it once", f.Name)
		}
		given[m.field] = text
		if err := f.set(into.FieldByIndex(f.index), text); err != nil {
			return err
		}
	}
	for i, f := range fields {
		if f.Required && given[i] == "" {
			return f.missing(slices.ContainsFunc(members, func(m member) bool { return m.field == i && isNullWord(m.value) }))
		}
	}
	return nil
}

func (f Field) takesNull() bool { return f.literal && f.Type == "string" }

// textOf returns an argument's value as text, or "" if it counts as left out.
func (f Field) textOf(value json.RawMessage, filler bool) (string, error) {
	if f.document && value[0] == '{' || (f.document || f.several) && value[0] == '[' {
		return string(value), nil
	}
	if f.Type == "string" && value[0] == '{' {
		return "", f.wrong("a string", string(value))
	}
	if f.Type == "string" && value[0] == '[' {
		return f.joined(value)
	}
	text, set := scalar(value)
	if set || f.takesNull() && !filler && isNullWord(value) {
		return text, nil
	}
	return "", nil
}

func (f Field) missing(sentNull bool) error {
	cause := fmt.Sprintf("`%s` is required", f.Name)
	if sentNull {
		cause += `, and "null" leaves it out`
	}
	return errors.New(strings.TrimSpace(cause + ". Call again with it. " + f.Help))
}

// isNullWord reports whether a value is the string "null", and not JSON's null.
func isNullWord(value json.RawMessage) bool {
	text, _ := scalar(value)
	return value[0] == '"' && strings.TrimSpace(text) == "null"
}

// scalar returns a JSON string's content, or any other value as it was written,
// and whether that counts as set.
func scalar(raw []byte) (text string, set bool) {
	if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, isSet(text)
}

func isSet(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && text != "null"
}

// joined makes one string of a list of them, such as several paths for `where`.
func (f Field) joined(raw []byte) (string, error) {
	var parts []string
	if json.Unmarshal(raw, &parts) != nil {
		return "", f.wrong("a string", string(raw))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return !f.isItem(part) })
	if f.single && len(parts) > 1 {
		return "", fmt.Errorf("`%s` takes one value, not %d. Call once for each", f.Name, len(parts))
	}
	return strings.Join(parts, ", "), nil
}

// isItem reports whether a string in a list counts.
func (f Field) isItem(word string) bool {
	return isSet(word) || f.literal && strings.TrimSpace(word) == "null"
}

func (f Field) set(v reflect.Value, text string) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if v.Kind() == reflect.Slice {
		return f.setList(v, text)
	}
	switch f.Type {
	case "string":
		if i := slices.IndexFunc(f.Enum, func(e string) bool { return fold(e) == fold(text) }); i >= 0 {
			text = f.Enum[i]
		}
		v.SetString(text)
	case "integer":
		n, err := strconv.ParseFloat(strings.TrimLeft(strings.TrimSpace(text), "#pP"), 64) // as results write #12 and p1
		if err != nil || n != math.Trunc(n) || math.Abs(n) > 1<<53 {
			return f.wrong("a whole number", text)
		}
		v.SetInt(int64(n))
	case "boolean":
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes", "1":
			v.SetBool(true)
		case "false", "no", "0":
		default:
			return f.wrong("true or false", text)
		}
	}
	return nil
}

func (f Field) setList(v reflect.Value, text string) error {
	text = strings.TrimSpace(text)
	var items []json.RawMessage
	if text == "null" || json.Unmarshal([]byte(text), &items) != nil {
		if f.Items == nil {
			return f.setWords(v, text)
		}
		items = []json.RawMessage{json.RawMessage(text)}
	}
	list := reflect.MakeSlice(v.Type(), 0, 0)
	for _, raw := range items {
		word, _ := scalar(raw)
		if !f.isItem(word) || string(raw) == "null" {
			continue
		}
		item := reflect.New(v.Type().Elem()).Elem()
		switch {
		case f.Items != nil:
			if err := decodeObject(raw, f.Items, item); err != nil {
				return fmt.Errorf("in `%s`: %w", f.Name, err)
			}
		case raw[0] == '{' || raw[0] == '[':
			return f.wrong("a list of strings", text)
		default:
			item.SetString(strings.TrimSpace(word))
		}
		list = reflect.Append(list, item)
	}
	v.Set(list)
	return nil
}

// setWords reads a list that is not JSON: a, b or ['a', 'b'] or one item a line.
// Brackets around one bare word stay, since "[slug]" is a folder's name.
func (f Field) setWords(v reflect.Value, text string) error {
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return f.wrong("a list of strings", text)
	}
	if inner, ok := unwrap(text, "[", "]"); ok && strings.ContainsAny(inner, `,'"#`) && strings.Index(inner, "]") >= strings.Index(inner, "[") {
		text = inner
	}
	list := reflect.MakeSlice(v.Type(), 0, 0)
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		word, _ = unwrap(strings.TrimSpace(word), "'", "'")
		if word, _ = unwrap(word, `"`, `"`); f.isItem(word) {
			list = reflect.Append(list, reflect.ValueOf(strings.TrimSpace(word)).Convert(v.Type().Elem()))
		}
	}
	v.Set(list)
	return nil
}

func unwrap(s, open, shut string) (string, bool) {
	if len(s) >= 2 && strings.HasPrefix(s, open) && strings.HasSuffix(s, shut) {
		return s[1 : len(s)-1], true
	}
	return s, false
}

func (f Field) wrong(want, got string) error {
	return fmt.Errorf("`%s` must be %s, not %s", f.Name, want, excerpt(got))
}

// excerpt quotes the start of what a caller sent, safe to show.
func excerpt(s string) string { return fmt.Sprintf("%.40q", s) }
