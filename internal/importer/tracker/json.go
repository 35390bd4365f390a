package tracker

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
)

// jsonReader streams the records of a JSON or JSON Lines file into a Source, and holds one at a time.
type jsonReader struct {
	src   *Source
	dec   *jsontext.Decoder
	start int64             // where the current record begins, or -1
	names map[string]*value // member names seen, each with its folded key
	stack []value
}

// readJSON reads any of the JSON formats. The file is read again only to find the line of an error.
func (s *Source) readJSON(name string, file io.ReadSeeker) error {
	// decodeText has checked the bytes. What remains for AllowInvalidUTF8 is the escaped half of a surrogate
	// pair, which JavaScript writes when it has cut an emoji in two.
	dec := jsontext.NewDecoder(decodeText(file), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	r := jsonReader{src: s, dec: dec, start: -1, names: map[string]*value{}}
	if err := r.document(); err != nil {
		return r.locate(name, file, err)
	}
	return nil
}

// inLines reports whether a format's records may stand at the top, one after another.
func (f Format) inLines() bool { return f == Beads || f == GitHub }

func (r *jsonReader) document() error {
	for first := true; ; first = false {
		var err error
		switch r.dec.PeekKind() {
		case 0:
			if _, err = r.dec.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			}
		case '[':
			err = r.records("")
		case '{':
			if first || !r.src.Format.inLines() {
				err = r.envelope()
			} else {
				err = r.record("")
			}
		default:
			err = r.record("")
		}
		if err != nil {
			return err
		}
	}
}

// envelope reads a top-level object: {"tasks":[…]}, {TAG:{"tasks":[…]}}, or the first of a run of issues.
func (r *jsonReader) envelope() error {
	rest, found, err := r.around("", true)
	switch {
	case err != nil:
		return err
	case found:
		return nil
	case !rest.has("id", "type", "title"):
		return errors.New(`found neither a "tasks" list nor an issue; ` + formatsHint)
	case r.src.Format == "" && !isGitHub(&rest):
		r.src.Format = Beads
	}
	return r.src.record(&rest, "")
}

// around reads an object, streams the tasks that it finds there, and returns the other members.
func (r *jsonReader) around(tag string, top bool) (rest value, found bool, err error) {
	rest.shape = object
	if _, err = r.dec.ReadToken(); err != nil {
		return rest, false, err
	}
	start := r.dec.InputOffset() - 1
	issue := r.src.Format.inLines()
	for r.dec.PeekKind() != '}' {
		if !found {
			r.start = start
		}
		name, err := r.name()
		if err != nil {
			return rest, false, err
		}
		var m value
		var inner bool
		switch kind := r.dec.PeekKind(); {
		case name.key == "tasks" && kind == '[':
			inner, err = true, r.records(tag)
		case name.key == "tasks" && kind == 'n':
			inner, err = true, r.dec.SkipValue()
		case top && !issue && kind == '{':
			m, inner, err = r.around(name.name, false)
		default:
			m, err = r.value()
			issue = issue || name.key == "id" || name.key == "type"
		}
		if err != nil {
			return rest, false, err
		}
		if found = found || inner; !inner {
			m.name, m.key = name.name, name.key
			rest.items = append(rest.items, m)
		}
	}
	if found {
		r.start = -1
		r.src.besideTasks(&rest, tag)
	} else {
		r.start = start
	}
	_, err = r.dec.ReadToken()
	return rest, found, err
}

// besideTasks reports what a file holds next to its tasks, other than the tracker's bookkeeping.
func (s *Source) besideTasks(rest *value, tag string) {
	for i := range rest.items {
		if m := &rest.items[i]; !m.empty() && !slices.Contains([]string{"meta", "metadata", "count"}, m.key) {
			s.finding(LeftOut, scoped(tag, m.name), `is not in a "tasks" list`)
		}
	}
}

func (r *jsonReader) records(tag string) error {
	if _, err := r.dec.ReadToken(); err != nil {
		return err
	}
	r.start = -1
	for r.dec.PeekKind() != ']' {
		if err := r.record(tag); err != nil {
			return err
		}
	}
	_, err := r.dec.ReadToken()
	return err
}

func (r *jsonReader) record(tag string) error {
	tok, err := r.dec.ReadToken()
	if err != nil {
		return err
	}
	r.start = r.dec.InputOffset() - 1
	rec, err := r.valueFrom(tok)
	if err == nil {
		err = r.src.record(&rec, tag)
	}
	if err == nil {
		r.start = -1
	}
	return err
}

// record hands a record to its format's reader. The first one settles the format.
func (s *Source) record(rec *value, tag string) error {
	if s.Format == "" {
		s.Format = formatOf(rec, tag)
	}
	switch s.Format {
	case Beads:
		return s.beadsRecord(rec)
	case Board:
		return s.boardTask(rec)
	case GitHub:
		return s.gitHubIssue(rec)
	}
	return s.taskMasterTask(rec, tag, nil)
}

func formatOf(rec *value, tag string) Format {
	switch {
	case tag != "" || rec.has("subtasks", "teststrategy", "details"):
		return TaskMaster
	case isGitHub(rec):
		return GitHub
	case rec.has("issuetype") || rec.has("priority") && rec.peek("createdat").name == "created_at":
		return Beads
	case rec.has("createdby", "artifacts", "score"):
		return Board
	case rec.has("priority") || !rec.has("tags", "notes", "createdat"):
		return TaskMaster
	}
	return Board
}

// name reads a member's name. Files repeat a few names very often, so those are unquoted and folded once.
func (r *jsonReader) name() (*value, error) {
	raw, err := r.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if n, ok := r.names[string(raw)]; ok {
		return n, nil
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // half a surrogate pair is replaced; the decoder saw to the rest
	n := &value{name: string(text), key: fold(string(text))}
	if len(r.names) < 1000 {
		r.names[string(raw)] = n
	}
	return n, nil
}

func (r *jsonReader) value() (value, error) {
	tok, err := r.dec.ReadToken()
	if err != nil {
		return value{}, err
	}
	return r.valueFrom(tok)
}

func (r *jsonReader) valueFrom(tok jsontext.Token) (value, error) {
	v, end := value{shape: list}, jsontext.Kind(']')
	switch tok.Kind() {
	case 'n':
		return value{}, nil
	case '{':
		v.shape, end = object, '}'
	case '[':
	case '0', 't', 'f':
		return value{shape: scalar, text: strings.TrimSuffix(tok.String(), ".0"), bare: true}, nil
	default:
		return value{shape: scalar, text: tok.String()}, nil
	}
	if r.dec.StackDepth() > maxDepth {
		return v, errTooDeep
	}
	base := len(r.stack)
	for r.dec.PeekKind() != end {
		name, err := &nothing, error(nil)
		if v.shape == object {
			if name, err = r.name(); err != nil {
				return v, err
			}
		}
		m, err := r.value()
		if err != nil {
			return v, err
		}
		m.name, m.key = name.name, name.key
		r.stack = append(r.stack, m)
	}
	v.items, r.stack = slices.Clone(r.stack[base:]), r.stack[:base]
	_, err := r.dec.ReadToken()
	return v, err
}

// locate turns an error into one that names the line and the cause.
func (r *jsonReader) locate(name string, file io.ReadSeeker, err error) error {
	at, cause := r.start, err.Error()
	var syntax *jsontext.SyntacticError
	switch {
	case errors.As(err, new(spoolError)):
		return err
	case errors.Is(err, encoding.ErrInvalidUTF8):
		at, cause = MaxSize*2, notUTF8
	case errors.Is(err, io.ErrUnexpectedEOF):
		at, cause = MaxSize*2, "the file ends in the middle of the JSON; was it cut short?"
	case errors.As(err, &syntax):
		at, cause = syntax.ByteOffset, "not valid JSON: "+syntax.Err.Error()+"; mend it and import again"
	case at < 0:
		at = r.dec.InputOffset()
	}
	line, head := lineAt(file, at)
	if isConflictMarker(head) {
		cause = conflict
	} else if first, _ := lineAt(file, r.start); r.start >= 0 && first < line {
		cause += fmt.Sprintf(" (in the object that starts on line %d)", first)
	}
	return &Error{File: name, Line: line, Cause: cause}
}

// lineAt returns the number and the beginning of the line that holds an offset in the decoded text, or of the
// last line that can be read.
func lineAt(file io.ReadSeeker, offset int64) (line int, head string) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return 0, ""
	}
	text := bufio.NewReader(decodeText(file))
	for fresh := true; ; {
		part, err := text.ReadSlice('\n')
		if fresh && (len(part) > 0 || err != io.EOF) {
			line, head = line+1, string(part[:min(len(part), 16)])
		}
		offset -= int64(len(part))
		if offset < 0 || err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return max(line, 1), head
		}
		fresh = bytes.HasSuffix(part, []byte("\n"))
	}
}
