// Package terms decides what a search matches, the same way on every database.
//
// Text is a run of words: letters and digits, without case or accents. In
// scripts that have no spaces each character is a word. A query is split at
// spaces, and a text matches if it has every piece, with the piece's words side
// by side. The last word of a piece may be the start of a longer one, if it has
// four characters or more. Nothing in a query is syntax.
//
// An index holds no text, only keys: hashes of the starts of words. It narrows
// a search, and [Query.Matches] has the last word.
package terms

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"dispatchroom/store/postings"
)

const minPrefix = 4

// keyed reports whether a word's first n characters have a key. Every length
// would triple the index, and the lengths between are left to Matches.
func keyed(n int) bool {
	return n == minPrefix || n == 5 || n == 6 || n == 8 || n == 12 || n == 20
}

// Fold appends the words of a text to b, each followed by a space.
func Fold(b []byte, text string) []byte {
	if !isASCII(text) {
		text = norm.NFKD.String(text)
	}
	for _, r := range text {
		switch {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
			b = append(b, byte(r))
		case 'A' <= r && r <= 'Z':
			b = append(b, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			b = endWord(b)
		case 0x300 <= r && r <= 0x36f: // an accent
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			b = endWord(utf8.AppendRune(endWord(b), r))
		case r == 'ß':
			b = append(b, "ss"...)
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mc, unicode.Mn):
			b = utf8.AppendRune(b, unicode.ToLower(unicode.ToUpper(r)))
		default:
			b = endWord(b)
		}
	}
	return endWord(b)
}

func endWord(b []byte) []byte {
	if len(b) > 0 && b[len(b)-1] != ' ' {
		return append(b, ' ')
	}
	return b
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// appendKeys appends a word's keys, shortest first: the FNV-1a hashes of its starts, or of all of a short word.
func appendKeys(keys []uint32, word []byte) []uint32 {
	hash, n := uint32(2166136261), 0
	for i, c := range word {
		hash = (hash ^ uint32(c)) * 16777619
		last := i+1 == len(word)
		if last || utf8.RuneStart(word[i+1]) {
			if n++; keyed(n) || last && n < minPrefix {
				keys = append(keys, hash&^(postings.KeyStep-1))
			}
		}
	}
	return keys
}

// AppendKeys appends the keys of folded text, some of which may repeat.
func AppendKeys(keys []uint32, folded []byte) []uint32 {
	for word := range bytes.SplitSeq(folded, []byte(" ")) {
		keys = appendKeys(keys, word)
	}
	return keys
}

// A Query is what someone searches for.
type Query struct {
	pieces [][]byte // each starts with a space, and ends with one unless its last word may go on
	words  [][]byte
}

// Parse reads a query. One without a letter or digit matches nothing.
func Parse(query string) Query {
	var q Query
	for field := range strings.FieldsSeq(query) {
		piece := Fold([]byte(" "), field)
		words := bytes.Fields(piece)
		if len(words) == 0 {
			continue
		}
		if utf8.RuneCount(words[len(words)-1]) >= minPrefix {
			piece = piece[:len(piece)-1]
		}
		q.pieces, q.words = append(q.pieces, piece), append(q.words, words...)
	}
	return q
}

// Keys returns keys that every matching text has. There are none if nothing can match.
func (q Query) Keys() []uint32 {
	const enough = 32
	var keys []uint32
	for _, word := range q.words[:min(len(q.words), enough)] {
		all := appendKeys(nil, word)
		keys = append(keys, all[len(all)-1])
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Matches reports whether folded text, which must start with a space, has all of the query.
func (q Query) Matches(folded []byte) bool {
	for _, piece := range q.pieces {
		if !bytes.Contains(folded, piece) {
			return false
		}
	}
	return len(q.pieces) > 0
}

// Touches reports whether a text has any piece of the query.
func (q Query) Touches(text string) bool {
	folded := Fold([]byte(" "), text)
	return slices.ContainsFunc(q.pieces, func(piece []byte) bool { return bytes.Contains(folded, piece) })
}

// RulesOut reports, without decoding it, that no strings in some JSON can match. It lowers the case of the JSON.
func (q Query) RulesOut(json []byte) bool {
	for i, c := range json {
		if c >= utf8.RuneSelf || c == 'u' && i > 0 && json[i-1] == '\\' {
			return false
		}
		if 'A' <= c && c <= 'Z' {
			json[i] += 'a' - 'A'
		}
	}
	return slices.ContainsFunc(q.words, func(word []byte) bool { return !bytes.Contains(json, word) })
}
