package room

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func decode[T any](t *tx, doc []byte) *T {
	if doc == nil {
		return nil
	}
	v := new(T)
	t.damaged(json.Unmarshal(doc, v))
	return v
}

func (t *tx) encode(v any) []byte {
	doc, err := json.Marshal(v, json.Deterministic(true))
	_ = t.raw.Fail(err)
	return doc
}

func decodeAll[T any](t *tx, docs [][]byte) []*T {
	all := make([]*T, len(docs))
	for i, doc := range docs {
		all[i] = decode[T](t, doc)
	}
	return all
}

// fromMember returns a record or a document from the value of a member on, or nil if it has none. No other may have its name, at any depth.
func fromMember(doc []byte, name string) []byte {
	_, rest, _ := bytes.Cut(doc, []byte(`"`+name+`":`))
	return rest
}

// member decodes that value, and none of the others.
func member[T any](t *tx, doc []byte, name string) (v T) {
	if rest := fromMember(doc, name); rest != nil {
		d := decoders.Get().(*jsontext.Decoder)
		defer decoders.Put(d)
		d.Reset(bytes.NewBuffer(rest))
		t.damaged(json.UnmarshalDecode(d, &v))
	}
	return v
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// A memo spares decoding a document that this process has lately decoded or encoded.
// It compares the bytes, so it holds whoever has written since, and whatever was rolled back.
type memo[K comparable, T any] struct {
	mu   sync.Mutex
	kept map[K]memoed[T]
}

type memoed[T any] struct {
	doc   []byte
	value *T
}

const memoSize = 1024

func (m *memo[K, T]) get(t *tx, key K, doc []byte) *T {
	m.mu.Lock()
	kept := m.kept[key]
	m.mu.Unlock()
	if doc == nil {
		return nil
	} else if bytes.Equal(kept.doc, doc) && kept.value != nil {
		return kept.value
	}
	value := decode[T](t, doc)
	m.keep(t, key, doc, value)
	return value
}

// put returns a value's document.
func (m *memo[K, T]) put(t *tx, key K, value *T) []byte {
	doc := t.encode(value)
	m.keep(t, key, doc, value)
	return doc
}

func (m *memo[K, T]) keep(t *tx, key K, doc []byte, value *T) {
	if t.raw.Err() != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept == nil {
		m.kept = map[K]memoed[T]{}
	} else if len(m.kept) == memoSize {
		clear(m.kept)
	}
	m.kept[key] = memoed[T]{doc, value}
}
