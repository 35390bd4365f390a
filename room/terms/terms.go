// Package terms decides what a search matches, the same way on every database.
//
// Text is a run of words: letters and digits, without case or accents. In scripts that
// have no spaces each character is a word. A word such as getUserProfile or user_id has
// parts, and a query may take any run of them for a word.
//
// A query is split at spaces, and a text matches if it has every piece, with the piece's
// words side by side. The last word of a piece may be the start of a longer one if it has
// four characters or more, and a shorter one may be in the plural. Nothing in a query is syntax.
//
// An index holds keys, which are starts of words. It only narrows a search, and [Query.Matches] has the last word.
package terms

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// minPrefix is the length from which a query's word finds longer ones.
const minPrefix = 4

// keyLengths are the lengths, in characters, of a long word's keys. The first is all that matching
// needs. The others keep words with a common start apart, and the lengths between are left to Matches.
var keyLengths = []int{minPrefix, 6, 10}

func isSeparator(c byte) bool { return c == wordEnd || c == partEnd }

func atBoundary(folded []byte) bool { return len(folded) == 0 || isSeparator(folded[0]) }

// endsShortWord reports whether a short word ends where rest starts, or with a plural ending there.
func endsShortWord(word, rest []byte) bool {
	if atBoundary(rest) {
		return true
	}
	last := word[len(word)-1]
	if len(word) < 2 || last < 'a' || last > 'z' {
		return false
	}
	ending := "s"
	if last == 's' && rest[0] == 'e' || last == 'x' || last == 'z' {
		ending = "es"
	}
	after, plural := bytes.CutPrefix(rest, []byte(ending))
	return plural && atBoundary(after)
}

// Keys returns the distinct index keys of folded text. A key has up to ten
// characters, each an ASCII letter in lower case, an ASCII digit, or not ASCII.
func Keys(folded []byte) (keys []string) {
	seen := make(map[string]bool, min(len(folded)/4, 1024))
	var key []byte
	for start := range folded {
		if isSeparator(folded[start]) || start > 0 && !isSeparator(folded[start-1]) {
			continue
		}
		key = key[:0]
		rest := folded[start:]
		for n := 1; n <= keyLengths[len(keyLengths)-1] && !atBoundary(rest); n++ {
			_, size := utf8.DecodeRune(rest)
			key, rest = append(key, rest[:size]...), rest[size:]
			isKey := slices.Contains(keyLengths, n) || n < minPrefix && endsShortWord(key, rest)
			if isKey && !seen[string(key)] {
				keys = append(keys, string(key))
				seen[keys[len(keys)-1]] = true
			}
			rest = bytes.TrimPrefix(rest, []byte{partEnd})
		}
	}
	return keys
}

// A Query is what someone searches for.
type Query struct {
	pieces []piece
}

// A piece is words that must stand side by side.
type piece [][]byte

// Parse reads a query. One without a letter or digit matches nothing.
func Parse(query string) Query {
	var q Query
	for field := range strings.FieldsSeq(query) {
		// Case does not divide a query's words, or GitHub would not find github.
		folded := new(folder).fold(field)
		words := bytes.FieldsFunc(folded, func(r rune) bool { return r == wordEnd || r == partEnd })
		if len(words) > 0 {
			q.pieces = append(q.pieces, words)
		}
	}
	return q
}

// Keys returns distinct keys that every matching text has. There are none if nothing can match.
func (q Query) Keys() (keys []string) {
	const enough = 32
	for _, word := range slices.Concat(q.pieces...) {
		key := longestKey(word)
		if len(keys) < enough && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func longestKey(word []byte) string {
	characters := bytes.Runes(word)
	for _, n := range slices.Backward(keyLengths) {
		if n <= len(characters) {
			return string(characters[:n])
		}
	}
	return string(word)
}

// Matches reports whether folded text has all of the query.
func (q Query) Matches(folded []byte) bool {
	for _, p := range q.pieces {
		if !p.in(folded) {
			return false
		}
	}
	return len(q.pieces) > 0
}

// Touches reports whether a text has any piece of the query.
func (q Query) Touches(text string) bool {
	folded := Fold(nil, text)
	return slices.ContainsFunc(q.pieces, func(p piece) bool { return p.in(folded) })
}

func (p piece) in(folded []byte) bool {
	for at := 0; ; at++ {
		i := bytes.IndexByte(folded[at:], p[0][0])
		if i < 0 {
			return false
		}
		at += i
		if (at == 0 || isSeparator(folded[at-1])) && p.starts(folded[at:]) {
			return true
		}
	}
}

func (p piece) starts(folded []byte) bool {
	last := p[len(p)-1]
	for _, word := range p[:len(p)-1] {
		rest, found := cutWord(folded, word)
		if !found || len(rest) == 0 || !isSeparator(rest[0]) {
			return false
		}
		folded = rest[1:]
	}
	rest, found := cutWord(folded, last)
	return found && (utf8.RuneCount(last) >= minPrefix || endsShortWord(last, rest))
}

// cutWord is [bytes.CutPrefix] for a word that may run over several parts.
func cutWord(folded, word []byte) (rest []byte, found bool) {
	for _, c := range word {
		if len(folded) > 0 && folded[0] == partEnd {
			folded = folded[1:]
		}
		if len(folded) == 0 || folded[0] != c {
			return nil, false
		}
		folded = folded[1:]
	}
	return folded, true
}

// RulesOut reports, without decoding it, that no strings in some JSON can match. It overwrites the JSON.
func (q Query) RulesOut(json []byte) bool {
	if bytes.Contains(json, []byte(`\u`)) {
		return false
	}
	letters := json[:0]
	for _, c := range json {
		switch {
		case c >= utf8.RuneSelf:
			return false
		case 'A' <= c && c <= 'Z':
			letters = append(letters, c+'a'-'A')
		case 'a' <= c && c <= 'z' || '0' <= c && c <= '9':
			letters = append(letters, c)
		}
	}
	return slices.ContainsFunc(q.pieces, func(p piece) bool {
		return slices.ContainsFunc(p, func(word []byte) bool { return !bytes.Contains(letters, word) })
	})
}
